"""A model changes its dtype, or first reaches its device, after DistributedDataParallel wrapped it.

Symptom
    After a dtype change, none that is visible: each process trains a model of its own. Before the move:
    `ValueError: DistributedDataParallel device_ids and output_device arguments only work with ...`.

Cause
    The wrapper hooks into the parameters as they are when it is made. A conversion discards those hooks,
    so gradients are no longer averaged.

Example
    ```diff
     import torch
     model = torch.nn.Linear(4, 2)
    +model.to(rank)
     model = torch.nn.parallel.DistributedDataParallel(model, device_ids=[rank])
    -model.to(rank)
    ```

Withheld
    If the conversion has a condition of its own, sits in another function, or would cross code that uses
    the model. A conversion for evaluation or export, with no backward pass after it, is not reported.

Reference
    https://pytorch.org/docs/stable/generated/torch.nn.parallel.DistributedDataParallel.html
"""

import ast
from collections.abc import Iterator
from functools import partial

from codemods.api import Pass
from codemods.findings import CannotFix, Finding, Fix, place
from codemods.fixes.reordering import depends_on
from codemods.operations import Delete, Move, Operation, Replace
from codemods.queries import (
    Program,
    argument,
    arguments,
    attributes_named,
    call_of,
    call_taking,
    class_of_self,
    common_block,
    contains,
    dotted,
    enclosing_statements,
    file_of,
    is_none,
    is_pure,
    last_name,
    nodes_after,
    operand,
    operand_as_written,
    parent,
    position,
    receiver,
    receiver_of,
    scope_of,
    sole_target,
    spliced,
    statement_in,
    statement_of,
    statements_after,
)
from codemods.training import catalogue
from codemods.training.devices.hoist_check import HoistCheck
from codemods.training.devices.moves import CAST_DTYPES, CASTS, may_be_given, method_code, moved_by
from codemods.training.models.usage import is_layer, may_come_from_outside, methods_called, prefixes_of
from codemods.training.roles import is_backward, uses_of_origins

NAME = "ddp-before-conversion"
_WRAPPERS = frozenset(
    name for name in catalogue.PARALLEL_WRAPPERS if name.startswith("torch.") and "Distributed" in name
)
_CONVERSIONS = (*CASTS, "float", "to", "cuda")


def _subjects(program: Program) -> list[ast.Call]:
    wraps = filter(None, map(call_of, program.reads_of(_WRAPPERS, ("DistributedDataParallel",))))
    return [wrap for wrap in wraps if _may_be_converted(wrap)]


def _may_be_converted(wrap: ast.Call) -> bool:
    """Whether a conversion may follow, by spelling alone, since tracing a library's models is slow."""
    if isinstance(parent(wrap), ast.Return | ast.Attribute):
        return True
    names = {"module", last_name(sole_target(statement_of(wrap))), last_name(argument(wrap, 0, "module"))}
    return any(
        last_name(method.value) in names
        and (scope_of(method) is not scope_of(wrap) or position(method) > position(wrap))
        for method in attributes_named([file_of(wrap)], *_CONVERSIONS)
    )


def _inspect(program: Program, wrap: ast.Call) -> Iterator[Finding]:
    given = argument(wrap, 0, "module")
    if given is None or may_come_from_outside(program, given):
        return
    origins = program.values.objects(given)
    models = {origin for origin in origins if isinstance(origin, ast.Call)}
    if not models or models != origins:
        return
    calls = [
        call
        for call in methods_called(uses_of_origins(program, models))
        if last_name(call) in _CONVERSIONS
        and program.instances.objects(receiver_of(call)) & program.instances.objects(given)
    ]
    try:
        casts = _late_casts(program, wrap, models, calls)
        moves = _late_moves(program, wrap, models, calls)
    except CannotFix:
        return  # the order of events cannot be told
    for call in dict.fromkeys((*moves, *casts)):
        message = (
            f"The model is still on the CPU when it is wrapped with `device_ids` at {place(wrap)}."
            if call in moves
            else f"The dtype changes after the wrap at {place(wrap)}, so gradients are no longer averaged."
        )
        yield Finding.planned(NAME, call, message, partial(_fix, program, wrap, given, call))


def _is_cast(program: Program, call: ast.Call) -> bool:
    given = arguments(call) if receiver(call, "to") else []
    return last_name(call) in CASTS or not CAST_DTYPES.isdisjoint(map(program.values.external_name, given))


def _first_after(
    program: Program, wrap: ast.Call, calls: list[ast.Call], models: set[ast.Call]
) -> list[ast.Call]:
    """The calls that can be the first of them after the wrap, before training starts."""
    reached = nodes_after(
        program, wrap, wanted=calls.__contains__, until=lambda n: n in calls or n in models or is_backward(n)
    )
    return [call for call in calls if call in reached]


def _none_before(program: Program, wrap: ast.Call, models: set[ast.Call], calls: list[ast.Call]) -> bool:
    """Whether no path from the model's creation to the wrap has one of the calls."""
    return not any(
        nodes_after(
            program, model, wanted=calls.__contains__, until=lambda node: node is wrap or node in calls
        )
        and any(nodes_after(program, c, wanted=lambda n: n is wrap, until=models.__contains__) for c in calls)
        for model in models
    )


def _late_casts(
    program: Program, wrap: ast.Call, models: set[ast.Call], calls: list[ast.Call]
) -> list[ast.Call]:
    """The casts that first change the dtype after the wrap, and before a backward pass."""
    casts = [call for call in calls if _is_cast(program, call)]
    if (
        not casts
        or _may_start_with(program, models, "dtype")
        or not _none_before(program, wrap, models, casts)
    ):
        return []

    def ends(node: ast.AST) -> bool:
        undoes = last_name(node) == "float" and node in calls
        return undoes or node is wrap or node in models or program.callee_name(node) in _WRAPPERS

    late = _first_after(program, wrap, casts, models)
    return [cast for cast in late if nodes_after(program, cast, wanted=is_backward, until=ends)]


def _late_moves(
    program: Program, wrap: ast.Call, models: set[ast.Call], calls: list[ast.Call]
) -> list[ast.Call]:
    """The moves that first take the model off the CPU after a wrap with `device_ids`."""
    devices = argument(wrap, 1, "device_ids")
    moves = [call for call in calls if moved_by(program, call)]
    if not moves or devices is None or all(map(is_none, program.values.origins(devices))):
        return []
    if not all(is_layer(program, model) for model in models) or _may_start_with(program, models, "device"):
        return []
    # Any call that is given the model may move it.
    escapes = filter(None, map(call_taking, uses_of_origins(program, models)))
    movers = moves + [call for call in escapes if call is not wrap and last_name(call) != "print"]
    return _first_after(program, wrap, moves, models) if _none_before(program, wrap, models, movers) else []


def _may_start_with(program: Program, models: set[ast.Call], word: str) -> bool:
    """Whether a model may have its device or its dtype, as `word` says, from the start."""
    for model in models:
        is_managed = any(isinstance(statement, ast.With) for statement in enclosing_statements(model))
        if is_managed or may_be_given(model, word):
            return True
        inside = (node for node in program.calls.all_run_by(model) if node is not model)
        subjects = filter(None, (receiver(node, "to", "cuda", *CASTS) for node in inside))
        if any(class_of_self(subject) or is_layer(program, subject) for subject in subjects):
            return True
    return False


def _fix(program: Program, wrap: ast.Call, given: ast.expr, call: ast.Call) -> Fix:
    title = "Convert the model before it is wrapped"
    advice = f"convert the model before {place(wrap)}"
    subject, suffix = receiver_of(call), method_code(call)
    if subject is wrap:
        return Fix(title, [Replace(call, spliced(wrap, {given: operand_as_written(given) + suffix}))])
    block = common_block([wrap, call]) or []
    first, last = statement_in(block, wrap), statement_in(block, call)
    if first is None or last is None or block.index(first) >= block.index(last):
        raise CannotFix(f"it is far from the wrap; {advice}")
    statement = statement_of(call)
    target = sole_target(statement)
    guard = [last.test] if isinstance(last, ast.If) and last.body == [statement] and not last.orelse else []
    if (
        parent(call) is not statement
        or not (isinstance(statement, ast.Expr) or (target and dotted(target) == dotted(subject)))
        or not (statement is last or guard)
        or not all(map(is_pure, arguments(call) + guard))
    ):
        raise CannotFix(f"its statement does more than convert; {advice}")
    crossed = [
        later
        for outer in enclosing_statements(wrap)
        if contains(first, outer)
        for later in statements_after(outer)
        if outer is not first or block.index(later) < block.index(last)
    ]
    check = HoistCheck(program, program.instances.objects(given), scope_of(wrap))
    model = ast.unparse(prefixes_of(subject)[-1])
    if any(not check.can_cross(s) or depends_on(program, [last], s, model) for s in crossed):
        raise CannotFix(f"code in between depends on it; {advice}")
    is_unconditional = first is statement_of(wrap)
    inner = receiver(given, "to", "cuda") or given
    # A cast and a move can run in either order.
    is_same = dotted(subject) in (dotted(given), dotted(inner) if moved_by(program, call) is None else None)
    if is_unconditional and is_same and dotted(subject):
        return Fix(title, [Move(last, first, "(?i)mov|device|gpu|cuda|cast|convert|precision|half|16")])
    if guard:
        raise CannotFix(
            f"it runs under a condition; convert the model under the same one before {place(wrap)}"
        )
    # Where the wrap is optional, the later call still serves the path without it.
    operations: list[Operation] = [Replace(given, operand(given) + suffix)]
    return Fix(title, [*operations, Delete(last)] if is_unconditional else operations)


PASS = Pass(
    NAME,
    _subjects,
    _inspect,
    errors=(
        r"device_ids and output_device arguments only work with",
        r"DistributedDataParallel with multi-device module only works with CUDA",
    ),
)
