"""Code that is neither the project's nor a catalogued library's, and the values that it can get at."""

import ast
import sys

from codemods.analysis.answers import Cause, Gap
from codemods.analysis.flow import flow_from
from codemods.analysis.modules import External
from codemods.analysis.program import Program
from codemods.analysis.scopes import class_of_self
from codemods.analysis.syntax import Function, arguments, call_taking, contains, is_only_looked_at
from codemods.analysis.unknowns import may_hold_any_instance
from codemods.analysis.values import Origin, Part
from codemods.findings import CannotFix, place
from codemods.training import catalogue

# These only watch, count or print what they are given.
_OBSERVERS = catalogue.names(
    "wandb mlflow tensorboardX comet_ml neptune loguru rich tqdm torchinfo torchsummary thop ptflops fvcore"
    " matplotlib torchmetrics"
)
_KNOWN = frozenset({*catalogue.LIBRARIES, *_OBSERVERS, "trl", *sys.stdlib_module_names})


def is_unknown_code(program: Program, call: ast.Call) -> bool:
    """Whether the call may run code that is neither the project's nor a catalogued library's."""
    if program.calls.is_seen_into(call) or (call.args and is_only_looked_at(call.args[0])):
        return False
    pending, seen = list(program.values.objects(call.func)), set[Origin]()
    if not pending:
        return True
    while pending:
        origin = pending.pop()
        if origin in seen:
            continue
        seen.add(origin)
        if isinstance(origin, Part):
            pending.append(origin.whole)
        elif isinstance(origin, ast.Call):
            pending += program.values.objects(origin.func)
        elif not _is_known(program, origin):
            return True
    return False


def _is_known(program: Program, origin: Origin) -> bool:
    if isinstance(origin, External):
        return origin.name.partition(".")[0] in _KNOWN and not origin.name.startswith("importlib.")
    if isinstance(origin, ast.ClassDef):
        return all(base.partition(".")[0] in _KNOWN for base in program.classes.external_bases(origin))
    if isinstance(origin, ast.arg):
        classes = program.classes.of_instance(origin)
        return bool(classes) and all(_is_known(program, cls) for cls in classes)
    return isinstance(origin, Function | ast.Constant | ast.JoinedStr | ast.List | ast.Dict | ast.Set)


def unknown_takers(program: Program, start: ast.AST) -> list[ast.Call]:
    """The calls of unknown code that are given the value, by itself or in a container."""
    flow = flow_from(program, start)
    takers = dict.fromkeys(map(call_taking, (*flow.found, *flow.escapes)))
    return [call for call in takers if call and is_unknown_code(program, call)]


def require_not_handed_out(program: Program, start: ast.AST, what: str, risk: str) -> None:
    """Nothing, or raises CannotFix if unknown code is given the value. `risk` completes "which may"."""
    for call in unknown_takers(program, start):
        raise CannotFix(f"{place(call)} hands {what} to code that cannot be seen, which may {risk}")


def stray_members(program: Program, start: ast.AST, *names: str) -> list[ast.Attribute]:
    """Attributes of these names that may be the value's, beyond where its trail is lost."""
    flow = flow_from(program, start)
    files = program.snapshot.files_mentioning(*(f".{name}" for name in names)) if flow.gaps else ()
    members = (member for file in files for name in names for member in file.attributes.get(name, ()))
    return [
        member
        for member in members
        if member.value not in flow.found and not contains(start, member) and not class_of_self(member.value)
        if member.value in flow.escapes or may_hold_any_instance(program, member.value)
    ]


def require_no_stray_member(program: Program, start: ast.AST, what: str, *names: str) -> None:
    """Nothing, or raises CannotFix if the project may use one of these attributes of the value unnoticed."""
    for member in stray_members(program, start, *names):
        gap = flow_from(program, start).gaps[0]
        raise CannotFix(f"{place(member)} may use the `{member.attr}` of {what}, since {gap}")


def may_get_at(program: Program, call: ast.Call, start: ast.AST) -> bool:
    """Whether the call runs unknown code that is given the value, or an object that holds it."""
    takers = unknown_takers(program, start)
    stores = (b for b in flow_from(program, start).bindings if isinstance(b, ast.Attribute))
    holders = {*takers, *(holder for store in stores for holder in program.values.objects(store.value))}
    if not holders or not is_unknown_code(program, call):
        return False
    callees = program.values.objects(call.func)
    given = {origin for node in arguments(call) for origin in program.values.objects(node)}
    given |= {call, *callees, *(callee.whole for callee in callees if isinstance(callee, Part))}
    # Each method's `self` is an origin of its own.
    owners = {cls for h in holders if class_of_self(h) for cls in program.classes.of_instance(h)}
    return any(o in holders or not owners.isdisjoint(program.classes.of_instance(o)) for o in given)


def unseen_callers(program: Program, function: Function) -> list[Gap]:
    """Where the project may call the function out of sight. Outside users matter only to a contract."""
    return [gap for gap in program.calls.callers(function).gaps if gap.cause is not Cause.PUBLIC]
