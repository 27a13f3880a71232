"""Follows a function or a class that is used as a value, to the calls that run it."""

import ast

from codemods.analysis.answers import Answer, Cause, Gap
from codemods.analysis.local.definitions import reaching
from codemods.analysis.local.scopes import loads, parameters
from codemods.analysis.local.syntax import (
    Function,
    arguments,
    attribute_on,
    call_of,
    call_taking,
    is_in_annotation,
    is_only_looked_at,
    is_type_test,
    last_name,
)
from codemods.analysis.memory import budgeted
from codemods.analysis.program import Program
from codemods.analysis.project.modules import External
from codemods.analysis.unseen.unknown_code import is_catalogued
from codemods.analysis.values.uses import flow_from
from codemods.source.file import parent

_Definition = Function | ast.ClassDef
_DESCRIBING_CALLS = frozenset({"super", "wraps", "update_wrapper", "callable", "signature", "getfullargspec"})


@budgeted(lambda definition: Answer((), (Gap(Cause.ESCAPE, definition),)))
def calls_through_values(program: Program, definition: _Definition) -> Answer[ast.Call]:
    """The calls of the definition under other names, with a gap wherever it escapes."""
    references = program.calls.references(definition)
    reads = (read for read in references.found if is_used_as_value(read))
    starts: list[ast.expr] = [read for read in reads if definition in program.values.origins(read)]
    calls: list[ast.Call] = []
    gaps = [Gap(Cause.ESCAPE, d) for d in definition.decorator_list if not _only_wraps(program, d)]
    gaps += references.gaps
    for start in starts:
        flow = flow_from(program, start)
        gaps += (gap for gap in flow.gaps if gap.cause is not Cause.HOLDER_ESCAPES)
        for use in flow.found:
            if call := call_of(use):
                calls.append(call)
            elif (outer := call_taking(use)) and is_used_as_value(use):
                if definition not in program.calls.preset_by(outer):
                    gaps.append(Gap(Cause.ESCAPE, use))
                elif outer not in starts:
                    starts.append(outer)
    return Answer(tuple(dict.fromkeys(calls)), tuple(dict.fromkeys(gaps)))


def is_used_as_value(read: ast.expr) -> bool:
    """Whether the function or class that is read here may be kept or passed on."""
    above = parent(read)
    is_base = isinstance(above, ast.ClassDef) and read in above.bases
    return not (
        call_of(read)
        or attribute_on(read)
        or is_base
        or isinstance(above, ast.ExceptHandler | ast.Raise | ast.Subscript | ast.MatchClass)
        or is_only_looked_at(read)
        or last_name(call_taking(read)) in _DESCRIBING_CALLS
        or is_type_test(read)
        or is_in_annotation(read)
    )


def _only_wraps(program: Program, decorator: ast.expr) -> bool:
    """Whether the decorator stores the definition nowhere, and only passes arguments through."""
    if last_name(decorator) in ("setter", "deleter"):
        return True
    origins = program.values.objects(decorator)
    for origin in origins:
        name = origin.name if isinstance(origin, External) else program.callee_name(origin)
        if isinstance(origin, Function) and len(parameters(origin)) == 1:
            if not all(map(_is_passed_through, loads(parameters(origin)[0].arg, origin))):
                return False
        elif not name or not is_catalogued(program, name) or "register" in name.lower():
            return False
    return bool(origins)


def _is_passed_through(wrapped: ast.Name) -> bool:
    if call := call_of(wrapped):
        given = [arg.value if isinstance(arg, ast.Starred) else arg for arg in arguments(call)]
        return all(
            isinstance(node, ast.Name)
            and all(isinstance(b, ast.arg) for b in reaching(node, node.id).binders)
            for node in given
        )
    return isinstance(parent(wrapped), ast.Return) or not is_used_as_value(wrapped)
