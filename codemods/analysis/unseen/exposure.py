"""Which unknown code a value is passed to, and which uses may be the value's once it has escaped."""

import ast

from codemods.analysis.local.scopes import class_of_self
from codemods.analysis.local.syntax import arguments, call_taking, contains, is_only_looked_at
from codemods.analysis.program import Program
from codemods.analysis.project.records import Part
from codemods.analysis.unseen.unknown_code import is_unresolved, may_hold_any_instance
from codemods.analysis.values.uses import flow_from
from codemods.findings import CannotFix, place


def unknown_calls_given(program: Program, start: ast.AST) -> list[ast.Call]:
    """The calls of unknown code that are given the value, by itself or in a container."""
    flow = flow_from(program, start)
    ends = (end for end in flow.ends if not is_only_looked_at(end))
    calls = dict.fromkeys(map(call_taking, ends))
    return [call for call in calls if call and is_unresolved(program, call)]


def require_no_escape(program: Program, start: ast.AST, what: str, risk: str) -> None:
    """Raises CannotFix if unknown code is given the value. `risk` completes "which may"."""
    for call in unknown_calls_given(program, start):
        raise CannotFix(f"{place(call)} hands {what} to code that cannot be seen, which may {risk}")


def uses_after_escape(program: Program, start: ast.AST, *names: str) -> list[ast.Attribute]:
    """The attributes of these names that may be read on the value after it has escaped."""
    flow = flow_from(program, start)
    files = program.snapshot.files_mentioning(*(f".{name}" for name in names)) if flow.gaps else ()
    members = (member for file in files for name in names for member in file.attributes.get(name, ()))
    return [
        member
        for member in members
        if member.value not in flow.found and not contains(start, member) and not class_of_self(member.value)
        if member.value in flow.escapes or may_hold_any_instance(program, member.value)
    ]


def require_no_use_after_escape(program: Program, start: ast.AST, what: str, *names: str) -> None:
    """Raises CannotFix if one of these attributes may be used on the value after it has escaped."""
    for member in uses_after_escape(program, start, *names):
        gap = flow_from(program, start).gaps[0]
        raise CannotFix(f"{place(member)} may use the `{member.attr}` of {what}, since {gap}")


def may_access(program: Program, call: ast.Call, start: ast.AST) -> bool:
    """Whether the call runs unknown code that is given the value, or an object that holds it."""
    calls = unknown_calls_given(program, start)
    stores = (b for b in flow_from(program, start).bindings if isinstance(b, ast.Attribute))
    holders = {*calls, *(holder for store in stores for holder in program.values.objects(store.value))}
    if not holders or not is_unresolved(program, call):
        return False
    callees = program.values.objects(call.func)
    given = {origin for node in arguments(call) for origin in program.values.objects(node)}
    given |= {call, *callees, *(callee.whole for callee in callees if isinstance(callee, Part))}
    # Each method's `self` is an origin of its own.
    owners = {cls for h in holders if class_of_self(h) for cls in program.classes.of_instance(h)}
    return any(o in holders or not owners.isdisjoint(program.classes.of_instance(o)) for o in given)
