"""Replaces a class or function of apex's wherever it is called, derived from, tested for or passed on."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby

from codemods.api import Pass
from codemods.findings import CannotFix, Finding, Fix, Grade, place
from codemods.operations import Operation
from codemods.passes.apex.advice import advice, finding_for, message, packaging_notes
from codemods.passes.apex.availability import availability
from codemods.passes.apex.equivalents import (
    Equivalent,
    EquivalentOf,
    adapt_arguments,
    check_suits_unseen_calls,
)
from codemods.passes.apex.import_guards import code_depending_on
from codemods.passes.apex.leftovers import clear_leftovers, unused_import_findings
from codemods.passes.apex.own_code import define
from codemods.passes.apex.rebinding import drop_attempt, imports_behind, is_offered, rebind
from codemods.passes.apex.respelling import is_tested_for, respell
from codemods.passes.apex.uses import Family, Use, apex_files, apex_imports, imported_name, uses_in
from codemods.queries import (
    External,
    Program,
    SourceFile,
    arguments,
    binders,
    call_of,
    file_of,
    flow_from,
    imported_as,
    is_in_annotation,
    is_type_test,
    known_at,
    last_name,
    loads,
    parent,
    receiver,
    scope_of,
)

_SHARED_CALL_NOTE = "The same call made torch's class in some runs, and those now get the new arguments too."
_LAYERS = ("SyncBatchNorm", "FusedLayerNorm")
_BY_FILE = ("DistributedDataParallel", "LARC", "FusedLAMB", "create_syncbn_process_group")
"""One that stays would keep its import failing, or its definition from being shared."""


def replacement_pass(
    family: Family, equivalent_of: EquivalentOf, grade: Grade, errors: tuple[str, ...]
) -> Pass:
    """The pass that replaces the family's uses, and clears away its imports."""

    def inspect(program: Program, subject: SourceFile | list[Use]) -> Iterator[Finding]:
        if isinstance(subject, SourceFile):
            offered = {
                f.location: f for f in _offered_imports(program, subject, family, equivalent_of, grade)
            }
            unused = unused_import_findings(program, subject, family)
            yield from ({finding.location: finding for finding in unused} | offered).values()
            return
        plan = partial(_replace_all, program, subject, equivalent_of, grade)
        finding = finding_for(family, subject[0], subject, plan)
        if not (finding.reason and family is Family.FUSED and _is_optional(program, subject[0])):
            yield finding

    return Pass(
        family.value,
        partial(_subjects, family),
        inspect,
        tidy=partial(clear_leftovers, family=family),
        errors=errors,
    )


def _is_optional(program: Program, use: Use) -> bool:
    """Whether it runs only where apex is installed. As apex still ships it, that is no fault."""
    return any(availability(program, term.test) == term.holds for term in known_at(use.node))


def _subjects(family: Family, program: Program) -> list[SourceFile | list[Use]]:
    """The files, and the groups of uses that change together: all of a class that the project tests for."""
    by_name: dict[str, list[Use]] = defaultdict(list)
    for use in (use for file in apex_files(program) for use in uses_in(program, file)):
        if Family.of(use.name) is family:
            by_name[use.member].append(use)
    found: list[SourceFile | list[Use]] = [*apex_files(program)]
    for name, uses in by_name.items():
        if any(is_tested_for(program, use) for use in uses):
            found.append(uses)
            continue
        for _, group in groupby(uses, key=lambda use: file_of(use.node)):
            alike = list(group)
            is_shared = name in _BY_FILE or any(_has_other_meaning(program, use) for use in alike)
            found += [alike] if is_shared else [[use] for use in alike]
    return found


def _offered_imports(
    program: Program, file: SourceFile, family: Family, equivalent_of: EquivalentOf, grade: Grade
) -> Iterator[Finding]:
    """Findings for the unused imports that other modules or a fallback keep. They can come from torch."""
    for alias in apex_imports(program, file):
        name = imported_name(program, alias)
        if Family.of(name) is family and not loads(imported_as(alias), scope_of(alias)):
            is_bound_twice = len(binders(imported_as(alias), scope_of(alias))) > 1
            is_kept = is_offered(program, alias) or (is_bound_twice and code_depending_on(alias))
            if (
                is_kept
                and alias.name in _LAYERS
                and (equivalent := equivalent_of(program, alias.name, alias))
            ):
                plan = partial(rebind, program, alias, equivalent, grade)
                if (finding := Finding.planned(family.value, alias, message(name), plan)).fix:
                    yield finding


def _replace_all(program: Program, uses: list[Use], equivalent_of: EquivalentOf, grade: Grade) -> Fix:
    parts = [_replace(program, use, equivalent_of, grade) for use in uses]
    return Fix(
        parts[0].title,
        list(dict.fromkeys(operation for part in parts for operation in part.operations)),
        Grade.REVIEW if any(part.grade is Grade.REVIEW for part in parts) else grade,
        [*dict.fromkeys(note for part in parts for note in part.notes), *packaging_notes(program)],
    )


def _replace(program: Program, use: Use, equivalent_of: EquivalentOf, grade: Grade) -> Fix:
    equivalent = equivalent_of(program, use.member, use.node)
    if attempt := drop_attempt(program, use, equivalent):
        return Fix("Keep only the call of torch's class", attempt, grade)
    if equivalent is None:
        raise CannotFix(advice(use.name))
    edits, notes = _adapt_calls(program, use, equivalent, equivalent_of)
    if equivalent.definition:
        title, operations = define(program, use, equivalent)
        return Fix(title, [*operations, *edits], Grade.REVIEW, notes)
    grade = Grade.REVIEW if _SHARED_CALL_NOTE in notes else grade
    aliases = imports_behind(program, use)
    can_respell = _means_only(program, use.node, use.name, equivalent.name)
    if _has_other_meaning(program, use) or any(is_offered(program, alias) for alias in aliases):
        try:
            if len(aliases) != 1 or edits:
                raise CannotFix(f"the name may mean something else too; choose `{equivalent.name}` or that")
            fix = rebind(program, aliases[0], equivalent, grade)
            return replace(fix, notes=[*notes, *fix.notes])
        except CannotFix:
            if not can_respell:
                raise
    return Fix(f"Use `{equivalent.name}`", [*respell(program, use, equivalent), *edits], grade, notes)


def _has_other_meaning(program: Program, use: Use) -> bool:
    return program.values.external_name(use.node) is None


def _means_only(program: Program, node: ast.AST, *names: str) -> bool:
    return all(isinstance(o, External) and o.name in names for o in program.values.objects(node))


def _adapt_calls(
    program: Program, use: Use, equivalent: Equivalent, equivalent_of: EquivalentOf
) -> tuple[list[Operation], list[str]]:
    """The edits to the calls that the use leads to, and the notes on them."""
    edits: list[Operation] = []
    notes: list[str] = []
    for callee in _callees(program, use, equivalent):
        call = call_of(callee)
        assert call
        runs_without_apex = any(availability(program, t.test) == (not t.holds) for t in known_at(callee))
        if runs_without_apex and not _means_only(program, callee, use.name):
            continue
        own = equivalent if callee is use.node else equivalent_of(program, use.member, callee)
        assert own
        needed = [*own.edits, *adapt_arguments(program, call, own)]
        if own.name != equivalent.name or (needed and not _means_only(program, callee, use.name, own.name)):
            raise CannotFix(f"the call at {place(call)} has to change, but may call something else too")
        is_gated = any(availability(program, t.test) == t.holds for t in known_at(callee))
        if needed and not is_gated and not _means_only(program, callee, use.name):
            if own.defaults.keys() == {"broadcast_buffers"} and len(arguments(call)) == 1:
                # The project already runs torch's class with just these arguments.
                needed = adapt_arguments(program, call, replace(own, defaults={})) if own.precautions else []
            else:
                notes.append(_SHARED_CALL_NOTE)
        edits += needed
        notes += own.notes
    return edits, notes


def _callees(program: Program, use: Use, equivalent: Equivalent) -> list[ast.expr]:
    """Where the use is called. Raises CannotFix if calls out of sight may have to change too."""
    if call_of(use.node):
        return [use.node]
    if is_tested_for(program, use) or is_in_annotation(use.node):
        return []
    if isinstance(subclass := parent(use.node), ast.ClassDef):
        _check_subclass(program, subclass, use, equivalent)
        return []
    flow = flow_from(program, use.node)
    if not all(call_of(node) or is_type_test(node) for node in flow.found) or not all(
        map(is_type_test, flow.escapes)
    ):
        check_suits_unseen_calls(program, use.node, equivalent)
    return [node for node in flow.found if call_of(node)]


def _check_subclass(program: Program, subclass: ast.ClassDef, use: Use, equivalent: Equivalent) -> None:
    """Raises CannotFix unless all that the class passes to its base suits torch's as it is."""
    if equivalent.defaults or not equivalent.name.startswith("torch.nn."):
        raise CannotFix(f"`{subclass.name}` may rely on how apex's works; derive it from `{equivalent.name}`")
    check_suits_unseen_calls(program, use.node, equivalent)
    most = {"__init__": equivalent.shared, "forward": 1}
    for call in (node for node in ast.walk(subclass) if isinstance(node, ast.Call)):
        base = receiver(call, *most)
        is_named = base is not None and program.values.external_name(base) == use.name
        if is_named or (last_name(base) == "super" and len(call.args) > most[last_name(call)]):
            raise CannotFix(f"the call at {place(call)} suits only apex's class; change it first")
