"""The callers of a function that its name does not lead to, and the places where more may hide."""

import ast
from collections.abc import Iterator

from codemods.analysis.answers import Answer, Cause, Gap
from codemods.analysis.local.computed_names import is_passed_on, is_unknown_key, local_uses, may_spell
from codemods.analysis.local.scopes import accepts, class_of_method, parameters, scope_of
from codemods.analysis.local.syntax import (
    PROPERTIES,
    Function,
    argument,
    call_of,
    call_taking,
    calls_in,
    decorator_names,
    fetches_by_string,
    last_name,
    receiver,
)
from codemods.analysis.memory import budgeted, remembered
from codemods.analysis.program import Program
from codemods.analysis.project.records import Link
from codemods.analysis.unseen.escapes import (
    computed_calls,
    escapes_of,
    may_be_instance,
    may_be_lost_instance,
    reads_in_untraced_subclasses,
)
from codemods.analysis.unseen.function_values import calls_through_values, is_used_as_value
from codemods.analysis.unseen.loading import fetches_by_name, indirect_global_reads, lookups_in_loaded
from codemods.analysis.unseen.lookups import Lookup, may_call
from codemods.analysis.unseen.unknown_code import is_catalogued, may_hold_any_instance
from codemods.source.file import file_of

_ARGUMENTS_AHEAD = {"Process": 0, "Thread": 0, "spawn": 1, "start_processes": 1}
"""How many arguments each of these puts ahead of its `args`."""
_Definition = Function | ast.ClassDef


@budgeted(lambda function: Answer((), (Gap(Cause.ESCAPE, function),)))
def indirect_callers(program: Program, function: Function) -> Answer[Link]:
    """The calls that run the function without spelling its name, with gaps where more may hide."""
    calls: list[ast.Call] = []
    gaps: list[Gap] = []
    for definition in _called_as(program, function):
        as_value = calls_through_values(program, definition)
        calls += as_value.found
        gaps += as_value.gaps
        if any(gap.cause is Cause.BUDGET for gap in gaps):
            continue  # more gaps would tell nothing new
        scope, home = scope_of(definition), file_of(definition)
        if isinstance(scope, ast.Module):
            indirect = indirect_global_reads(program, home, definition.name)
            calls += filter(None, map(call_of, indirect.found))
            named = set(program.calls.references(definition).found)
            unfollowed = (read for read in indirect.found if read not in named and is_used_as_value(read))
            gaps += (Gap(Cause.ESCAPE, read) for read in unfollowed)
            gaps += (gap for gap in indirect.gaps if _may_be_call_of(gap.at, function))
            gaps += fetches_by_name(program, home, definition.name, function)
        elif isinstance(scope, ast.ClassDef) and definition is function:
            gaps += _unseen_method_calls(program, function, scope)
    links = {call: [k for k in program.calls.links(call) if k.function is function] for call in calls}
    gaps += (
        Gap(Cause.UNRESOLVED_CALL, call) for call, own in links.items() if not own and accepts(function, call)
    )
    return Answer(tuple(link for own in links.values() for link in own), tuple(dict.fromkeys(gaps)))


def _called_as(program: Program, function: Function) -> list[_Definition]:
    """The function itself, or for a constructor the classes that have it."""
    owner, classes = class_of_method(function), program.classes
    if owner is None or function.name != "__init__":
        return [function]
    return [
        owner,
        *(cls for cls in classes.descendants(owner) if function in classes.lookup(cls, "__init__")),
    ]


def _may_be_call_of(read: ast.AST, function: Function) -> bool:
    call = call_of(read)
    return call is None or accepts(function, call)


def _unseen_method_calls(program: Program, method: Function, owner: ast.ClassDef) -> Iterator[Gap]:
    """The gaps among a method's callers: implicit calls, untraced receivers and `getattr`."""
    name = method.name
    if _is_called_implicitly(program, method, owner):
        yield Gap(Cause.ESCAPE, method)
    for read in program.calls.references(method).found:
        if isinstance(read, ast.Attribute) and (gap := _as_unresolved_use(program, read, method)):
            is_beside = program.index.runs_with(read, file_of(method).path)
            if is_beside and may_be_lost_instance(program, read.value, [owner]):
                yield gap
    for read in reads_in_untraced_subclasses(program, name, [owner]):
        if _may_be_call_of(read, method):
            yield Gap(Cause.UNRESOLVED_CALL, call_of(read) or read)
    for call in computed_calls(program, "getattr", owner):
        holder, key, *_ = call.args
        if may_spell(key, name) and may_call(Lookup(call, key), method):
            # With any key, on an object of unknown class, what is not called on the spot is an option.
            is_run = not is_unknown_key(key) or any(map(call_of, local_uses(call)))
            is_option = not is_run and may_hold_any_instance(program, holder)
            if not is_option and may_be_instance(program, holder, owner):
                yield Gap(Cause.LOOKUP_BY_NAME, call)
    files = program.index.read_same_program(program.classes.possible_readers(name, [owner]), method)
    for fetch in (fetch for file in files.found for fetch in fetches_by_string(file, name)):
        if last_name(fetch) != "getattr" or may_be_instance(program, fetch.args[0], owner):
            yield Gap(Cause.LOOKUP_BY_NAME, fetch)


def _as_unresolved_use(program: Program, read: ast.Attribute, method: Function) -> Gap | None:
    """The gap, if `anything.method` is called or passed on and is not known to be this method."""
    if call := call_of(read):
        is_linked = any(link.function is method for link in program.calls.links(call))
        return Gap(Cause.UNRESOLVED_CALL, call) if accepts(method, call) and not is_linked else None
    if decorator_names(method) & PROPERTIES:
        return None
    is_bound = any(call_of(use) or is_passed_on(use) for use in local_uses(read))
    return Gap(Cause.ESCAPE, read) if is_bound and method not in program.values.origins(read) else None


def _is_called_implicitly(program: Program, method: Function, owner: ast.ClassDef) -> bool:
    """Whether Python, or a base class from outside, may call it."""
    name, classes = method.name, program.classes
    bases = {base for cls in classes.with_descendants(owner) for base in classes.external_bases(cls)}
    if name.startswith("__") or (name == "forward" and bases):
        return name.endswith(("__", "forward"))
    if not all(is_catalogued(program, base) for base in bases):
        return not name.startswith("_")
    extends = any(last_name(receiver(call, name)) == "super" for call in calls_in(method))
    return bool(bases) and extends and not classes.declared(classes.lineage(owner)[1:], name)


def unseen_arguments(program: Program, parameter: ast.arg, function: Function) -> list[ast.AST]:
    """What unseen callers may pass for the parameter. The parameter itself stands for anything."""
    gaps = program.calls.callers(function).gaps
    return [_started_with(parameter, function, gap.at) or parameter for gap in gaps]


def starts_a_worker(gap: Gap) -> bool:
    """Whether the function is given to a new process or thread, which runs it once."""
    return last_name(call_taking(gap.at)) in _ARGUMENTS_AHEAD


def _started_with(parameter: ast.arg, function: Function, target: ast.AST) -> ast.expr | None:
    """The item of `args=(...)` that a new process or thread passes for the parameter."""
    call, positional = call_taking(target), parameters(function)[bool(class_of_method(function)) :]
    if call is None or last_name(call) not in _ARGUMENTS_AHEAD or parameter not in positional:
        return None
    index = positional.index(parameter) - _ARGUMENTS_AHEAD[last_name(call)]
    given: list[ast.expr] = getattr(argument(call, 1, "args"), "elts", [])
    is_plain = not any(isinstance(item, ast.Starred) for item in given)
    return given[index] if is_plain and 0 <= index < len(given) else None


@remembered
def may_be_called_from_outside(program: Program, function: Function) -> bool:
    """Whether the function may have callers that an edit cannot reach, so that its signature has to stay.

    Beside the gaps among its callers, these are the users of a package, and what a loader may be told to run.
    """
    callers, owner = program.calls.callers(function), class_of_method(function)
    if callers.gaps or not callers.found:
        return True
    for definition in _called_as(program, function):
        name, home = definition.name, file_of(definition)
        is_nested = isinstance(scope_of(owner or function), Function)
        if not name.startswith("_") and not is_nested and program.modules.is_package(home.path.parent):
            return True
        loaded = lookups_in_loaded(program, home, name) if scope_of(definition) is home.tree else ()
        if any(may_call(lookup, function) for lookup in loaded):
            return True
    return (
        owner is not None and not function.name.startswith("_") and bool(escapes_of(program, owner).exposures)
    )
