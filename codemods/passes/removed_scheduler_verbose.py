"""A scheduler is given `verbose`, which torch 2.7 removed.

Symptom
    `TypeError: __init__() got an unexpected keyword argument 'verbose'`. As ReduceLROnPlateau's fifth
    argument it silently becomes `threshold`.

Cause
    It printed each change of rate; `get_last_lr()` takes its place.

Example
    ```diff
     from torch.optim.lr_scheduler import ReduceLROnPlateau
    -scheduler = ReduceLROnPlateau(optimizer, patience=2, verbose=True)
    +scheduler = ReduceLROnPlateau(optimizer, patience=2)
    ```

Withheld
    If it comes in a `**` dict that other code uses too. A call that asks for torch's version or catches
    the TypeError is not reported. The fix is graded `review` if the target stays below torch 2.7.

Reference
    https://pytorch.org/docs/stable/generated/torch.optim.lr_scheduler.ReduceLROnPlateau.html
"""

import ast
from collections.abc import Iterator
from functools import partial

from codemods.analysis.conditions import known_at
from codemods.analysis.flow import flow_from
from codemods.analysis.program import Program
from codemods.analysis.scopes import binders
from codemods.analysis.slices import dict_entries
from codemods.analysis.syntax import argument, call_taking, calls_in, last_name, receiver
from codemods.findings import CannotFix, Finding, Fix, Grade
from codemods.operations import EditArguments, Operation
from codemods.passes.base import Pass
from codemods.passes.support.dict_edits import drop_entries
from codemods.source.file import code_of, parent
from codemods.training import catalogue
from codemods.training.roles import scheduler_creations, scheduler_kind
from codemods.training.scheduler_steps import has_fallback

NAME = "removed-scheduler-verbose"
_POSITIONS = {
    **dict.fromkeys(("ReduceLROnPlateau", "StepLR", "MultiStepLR", "CosineAnnealingLR", "PolynomialLR"), 4),
    **dict.fromkeys(("LambdaLR", "MultiplicativeLR", "ExponentialLR"), 3),
    **dict.fromkeys(("LRScheduler", "_LRScheduler"), 2),
}


def _subjects(program: Program) -> list[tuple[ast.Call, str]]:
    """The calls that reach one of torch's constructors, each with the class."""
    found = [
        (c, scheduler_kind(program, c) or "")
        for c in scheduler_creations(program)
        if not program.calls.links(c)
    ]
    for base in program.reads_of(catalogue.SCHEDULER_BASES, ("lr_scheduler",)):
        name = program.values.external_name(base) or ""
        preset = call_taking(base)
        if preset and program.callee_name(preset) == "functools.partial" and len(preset.args) == 1:
            found.append((preset, name))
        cls = parent(base)
        constructors = (
            binders("__init__", cls) if isinstance(cls, ast.ClassDef) and len(cls.bases) == 1 else []
        )
        calls = (call for constructor in constructors for call in calls_in(constructor))
        found += [(call, name) for call in calls if last_name(receiver(call, "__init__")) == "super"]
    return [(call, kind) for call, kind in found if kind.startswith("torch.")]


def _inspect(program: Program, subject: tuple[ast.Call, str]) -> Iterator[Finding]:
    call, kind = subject
    given = _verbose_in(program, call, kind.rpartition(".")[2])
    # Code that asks for torch's version passes it only where it still exists.
    asks_for_version = any("version" in ast.unparse(term.test).lower() for term in known_at(call))
    if given and not asks_for_version and not has_fallback(call):
        message = "`verbose` was removed from the schedulers in torch 2.7."
        yield Finding.planned(NAME, given, message, partial(_fix, program, call, given))


def _verbose_in(program: Program, call: ast.Call, kind: str) -> ast.expr | ast.keyword | None:
    for keyword in call.keywords:
        entries = dict_entries(program, keyword.value) if keyword.arg is None else None
        if keyword.arg == "verbose" or "verbose" in (entries or ()):
            return keyword
    given = argument(call, _POSITIONS.get(kind), "verbose")
    is_flag = isinstance(getattr(given, "value", None), bool) or last_name(given) == "verbose"
    return given if is_flag or kind != "ReduceLROnPlateau" else None


def _fix(program: Program, call: ast.Call, given: ast.expr | ast.keyword) -> Fix:
    value = given.value if isinstance(given, ast.keyword) else given
    edit: Operation = EditArguments(call, drop=(given,))
    if isinstance(given, ast.keyword) and given.arg is None:
        edit, value = _drop_entry(program, value), (dict_entries(program, value) or {})["verbose"]
    is_silent = getattr(program.values.constant(value), "value", True) is False
    notes = (
        []
        if is_silent
        else ["Changes of rate are no longer printed; `scheduler.get_last_lr()` has the rate."]
    )
    grade = Grade.CERTAIN if program.settings.torch.may_reach("2.7") else Grade.REVIEW
    return Fix("Drop `verbose`", [edit], grade, notes)


def _drop_entry(program: Program, options: ast.expr) -> Operation:
    (made,) = program.values.origins(options)
    assert isinstance(made, ast.Dict | ast.Call)
    flow = flow_from(program, made)
    schedulers = [call for call, _ in _subjects(program)]
    if not all(_is_unpacked_into(use, schedulers) for use in (*flow.found, *flow.escapes)):
        raise CannotFix(f"it comes in `{code_of(options)}`, which other code uses too; remove it there")
    return drop_entries(made, ["verbose"])


def _is_unpacked_into(node: ast.AST, calls: list[ast.Call]) -> bool:
    keyword = parent(node)
    return isinstance(keyword, ast.keyword) and keyword.arg is None and parent(keyword) in calls


PASS = Pass(NAME, _subjects, _inspect, errors=(r"unexpected keyword argument 'verbose'",))
