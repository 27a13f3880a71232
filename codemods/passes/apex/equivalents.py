"""Replaces a class or function of apex's with its twin in torch, and reports what is left of a family."""

import ast
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby

from codemods.api import Pass
from codemods.findings import CannotFix, Finding, Fix, Grade, Location, place
from codemods.fixes.names import spell_import
from codemods.operations import EditArguments, Operation, Replace, Surround
from codemods.passes.apex.advice import advice, message, packaging_notes
from codemods.passes.apex.availability import availability
from codemods.passes.apex.leftovers import clear_leftovers, dead_imports, unused_imports
from codemods.passes.apex.probes import choice_made_by
from codemods.passes.apex.uses import Family, Use, apex_files, families_in_use, imported_name, uses_in
from codemods.queries import (
    Program,
    SourceFile,
    argument,
    call_of,
    calls_in,
    code_of,
    file_of,
    flow_from,
    has_unpacking,
    ingredients,
    is_in_annotation,
    is_pure,
    is_type_test,
    known_at,
    last_name,
    parent,
    scope_of,
)


@dataclass(frozen=True)
class Twin:
    name: str
    parameters: Sequence[str]
    """apex's, in order."""
    shared: int
    """How many of them torch takes in the same positions."""
    kept: Sequence[str] = ()
    """Those of the rest that torch takes by keyword."""
    dropped: Sequence[str] = ()
    """Those that only tune speed."""
    neutral: Mapping[str, object] = field(default_factory=dict)
    """Those that can go if they have this value; any other has no equivalent."""
    defaults: Mapping[str, str] = field(default_factory=dict)
    """What to pass, unless it is given, for torch to behave as apex did."""
    notes: Sequence[str] = ()
    fitted: Mapping[str, Callable[[Program, ast.expr], list[Surround]]] = field(default_factory=dict)
    """For those of `kept` whose values torch is stricter about."""
    edits: Sequence[Operation] = ()
    """What else this one use needs."""


TwinOf = Callable[[Program, Use], Twin | None]


def twin_pass(family: Family, twin_of: TwinOf, grade: Grade, errors: tuple[str, ...]) -> Pass:
    def inspect(program: Program, subject: SourceFile | list[Use]) -> Iterator[Finding]:
        if isinstance(subject, SourceFile):
            yield from idle_imports(program, subject, family)
            return
        lead, *others = subject
        plan = partial(_replace_all, program, subject, twin_of, grade)
        finding = Finding.planned(family.value, lead.node, message(lead.name), plan)
        if finding.reason and family is Family.FUSED and _is_optional(program, lead):
            return
        related = (Finding(family.value, Location.of(use.node), message(use.name)) for use in others)
        yield replace(finding, related=tuple(related))

    return Pass(
        family.value,
        partial(_subjects, family),
        inspect,
        tidy=partial(clear_leftovers, family=family),
        errors=errors,
    )


def _is_optional(program: Program, use: Use) -> bool:
    """A speed-up for those who have apex, which still ships it: no fault, unless it can simply go."""
    return any(availability(program, term.test) == term.holds for term in known_at(use.node))


def _subjects(family: Family, program: Program) -> list[SourceFile | list[Use]]:
    """Each use alone, unless the project tests for the class: then its uses all change together."""
    by_name: dict[str, list[Use]] = defaultdict(list)
    for use in (use for file in apex_files(program) for use in uses_in(program, file)):
        if Family.of(use.name) is family:
            by_name[use.name.rpartition(".")[2]].append(use)
    found: list[SourceFile | list[Use]] = [*apex_files(program)]
    for name, uses in by_name.items():
        if any(_is_tested_for(program, use) for use in uses):
            found.append(uses)
        elif name == "DistributedDataParallel":  # the import fails for as long as one of them stays
            found += [list(alike) for _, alike in groupby(uses, key=lambda use: file_of(use.node))]
        else:
            found += [[use] for use in uses]
    return found


def _replace_all(program: Program, uses: list[Use], twin_of: TwinOf, grade: Grade) -> Fix:
    operations: list[Operation] = []
    notes: list[str] = []
    for use in uses:
        twin = twin_of(program, use)
        if twin is None:
            raise CannotFix(advice(use.name))
        operations += _replace(program, use, twin)
        notes += twin.notes if call_of(use.node) else ()
    assert twin
    return Fix(
        f"Use `{twin.name}`", operations, grade, [*dict.fromkeys(notes), *packaging_notes(program.settings)]
    )


def _replace(program: Program, use: Use, twin: Twin) -> list[Operation]:
    call = call_of(use.node)
    if program.values.external_name(use.node) is None:
        raise CannotFix("it has a fallback for when apex is missing; keep the fallback and delete the import")
    is_only_named = _is_tested_for(program, use) or is_in_annotation(use.node)
    if has_unpacking(call) if call else not (is_only_named or _is_called_alike(program, use, twin)):
        defaults = f" with {_spelt(twin.defaults)}" if twin.defaults else ""
        raise CannotFix(f"its arguments are out of sight; use `{twin.name}`{defaults}")
    spelling, operations = spell_import(program, twin.name, use.node)
    return [
        *operations,
        Replace(use.node, spelling),
        *twin.edits,
        *(_adapt(program, call, twin) if call else ()),
    ]


def _is_tested_for(program: Program, use: Use) -> bool:
    """In a type test, or in a list of classes for one."""
    tests = (
        call.args[-1]
        for call in calls_in(scope_of(use.node))
        if last_name(call) == "isinstance" and call.args
    )
    is_listed = isinstance(parent(use.node), ast.Tuple | ast.List) and use.node in ingredients(
        program, *tests
    )
    return is_listed or is_type_test(use.node)


def _is_called_alike(program: Program, use: Use, twin: Twin) -> bool:
    """Whether a class that is passed around is only ever given arguments that suit its twin as they are."""
    flow = flow_from(program, use.node)
    calls = [call_of(node) for node in flow.found if not is_type_test(node)]
    return not flow.escapes and all(
        call and not has_unpacking(call) and not _adapt(program, call, twin) for call in calls
    )


def _adapt(program: Program, call: ast.Call, twin: Twin) -> list[Operation]:
    given: dict[str, ast.expr | ast.keyword] = dict(zip(twin.parameters, call.args, strict=False))
    given |= {keyword.arg: keyword for keyword in call.keywords if keyword.arg}
    add: list[str] = []
    drop: list[ast.AST] = []
    edits: list[Operation] = []
    for name, node in given.items():
        value = node.value if isinstance(node, ast.keyword) else node
        constant = program.values.constant(value)
        fits = twin.fitted[name](program, value) if name in twin.fitted else []
        if name in twin.parameters[: twin.shared] or (name in twin.kept and node is not value):
            edits += fits
            continue
        if name in twin.kept:
            add.append(f"{name}={_code_with(value, fits)}")
        elif not is_pure(value):
            raise CannotFix(f"`{name}` has to go, but computing it may have effects; name its value first")
        elif name not in twin.dropped and not (constant and twin.neutral.get(name, ...) == constant.value):
            raise CannotFix(f"`{name}={code_of(value)}` has no equivalent in `{twin.name}`")
        drop.append(node)
    add += [f"{name}={value}" for name, value in twin.defaults.items() if name not in given]
    return [*edits, EditArguments(call, tuple(add), tuple(drop))] if add or drop else edits


def _code_with(value: ast.expr, edits: list[Surround]) -> str:
    """The edits are of the whole value, or of the items of a tuple."""
    codes = {edit.node: f"{edit.prefix}{code_of(edit.node)}{edit.suffix}" for edit in edits}
    if not codes or value in codes:
        return codes.get(value) or code_of(value)
    return f"({', '.join(codes.get(item) or code_of(item) for item in getattr(value, 'elts', ()))})"


def _spelt(options: Mapping[str, str]) -> str:
    return ", ".join(f"`{name}={value}`" for name, value in options.items())


def given_constant(program: Program, use: Use, index: int, keyword: str) -> object:
    """None if the argument is absent, and `...` if its value is not known."""
    call = call_of(use.node)
    given = argument(call, index, keyword) if call else None
    return given and getattr(program.values.constant(given), "value", ...)


def idle_imports(program: Program, file: SourceFile, family: Family) -> Iterator[Finding]:
    """Findings for the family's imports that the file does not use."""
    dead = dead_imports(program, file, family)
    # While the family is needed elsewhere, a guard here may be what tells users to install it.
    lives_on = family in families_in_use(program)
    is_asked = any(map(choice_made_by, dead))
    removable = [] if lives_on or is_asked else [alias for alias in dead if alias.name != "apex"]
    for alias in unused_imports(program, file):
        name = imported_name(program, alias).removesuffix(".*")
        text = f"`{name}` is imported, but this file does not use it."
        if Family.of(name) is not family or alias in removable[1:]:
            continue
        if alias in removable:
            fix = Fix("Remove the import and its guards", clear_leftovers(program, file, family))
            yield Finding(family.value, Location.of(alias), text, fix)
        elif not lives_on and (choice := choice_made_by(alias)):
            reason = f"whether it works decides what runs at {place(choice)}; choose one way, and delete it"
            yield Finding(family.value, Location.of(alias), text, reason=reason)
        else:
            reason = "other code may still need apex or ask whether it is there; remove that, and then this"
            yield Finding(family.value, Location.of(alias), text, reason=reason)
