"""The rules that trace variables, parameters and attributes."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace

from codemods.analysis.local.definitions import EACH, Path, reaching, selector_of
from codemods.analysis.local.scopes import class_of_method, class_of_self, default_of, scope_of
from codemods.analysis.local.syntax import (
    Function,
    arguments,
    attribute_on,
    call_of,
    call_taking,
    dotted,
    is_load,
    is_none,
    last_name,
    position,
    variables_in,
)
from codemods.analysis.memory import remembered
from codemods.analysis.program import Program
from codemods.analysis.project.records import Link
from codemods.analysis.values.constants import options_behind
from codemods.analysis.values.trails import Lead
from codemods.analysis.values.uses import flow_from
from codemods.source.file import file_of, parent
from codemods.training.autograd import operators
from codemods.training.autograd.flags import flags_in
from codemods.training.autograd.traces import (
    CONSTANT,
    DATA,
    UNKNOWN,
    Kind,
    Reach,
    Trace,
    Walk,
    computed,
    cut_by,
    either,
    either_lazily,
    list_of,
)


def trace_name(walk: Walk, lead: Lead, name: ast.Name) -> Trace:
    traces = {binder: walk.of(lead.at(binder)) for binder in reaching(name, name.id).binders}
    trace = either(traces.values()) if traces else _guess_from_name(name.id)
    # A running total stops being its starting value once the loop has run.
    sums = [total for binder, total in traces.items() if isinstance(parent(binder), ast.AugAssign)]
    trace = replace(trace, may_be_plain=either(sums).may_be_plain) if sums else trace
    return _with_changes_in_place(walk, lead, name, trace)


def trace_augmented(walk: Walk, lead: Lead, target: ast.expr) -> Trace:
    """The trace of the target of `+=` or the like."""
    statement, variable = parent(target), dotted(target)
    assert isinstance(statement, ast.AugAssign)
    old = either(walk.of(lead.at(b)) for b in reaching(target, variable).binders) if variable else DATA
    return computed([old, *walk.operands(lead, statement.value)], is_sum=isinstance(statement.op, ast.Add))


def trace_parameter(walk: Walk, lead: Lead, parameter: ast.arg) -> Trace:
    function, default = scope_of(parameter), default_of(parameter)
    if not isinstance(function, Function) or class_of_self(parameter):
        return UNKNOWN
    if links := [lead.caller] if lead.caller else _all_callers(walk.program, function):
        outer = lead.calls[:-1] if lead.caller else ()
        given = (link.value_for(parameter) for link in links)
        return either_lazily(walk.of(Lead(value, lead.path, outer)) if value else UNKNOWN for value in given)
    if operators.BATCH_PARAMETERS.get(function.name) == parameter.arg:
        return DATA
    is_scalar = last_name(parameter.annotation) in ("int", "float") or (
        isinstance(default, ast.Constant) and not is_none(default)
    )
    return CONSTANT if is_scalar else _guess_from_name(parameter.arg)


def trace_attribute(walk: Walk, lead: Lead, node: ast.Attribute) -> Trace:
    program, variable = walk.program, dotted(node)
    if node.attr in operators.DESCRIBING or last_name(node.value) in operators.CONFIGURATIONS:
        return CONSTANT
    stores, from_entry = reaching(node, variable) if variable else ((), True)
    if from_entry:
        whole = walk.of(lead.operand(node.value))
        if node.attr == "data":
            return cut_by(Kind.DETACH, node, node.value, whole) if whole.forwards else whole
        if whole.forwards or (whole.reach is Reach.NONE and not whole.may_be_plain):
            return whole
        if options_behind(program, node):
            return CONSTANT
        owners = program.values.objects(node.value)
        members = [member for owner in owners for member in program.classes.members(owner, node.attr, node)]
        if not members or not all(map(program.values.objects, members)):
            return _guess_from_name(node.attr)
        stores = (*stores, *members)
    found = either(walk.of(_in_any_scope(lead, store, lead.path)) for store in stores)
    return _with_changes_in_place(walk, lead, node, found)


def _in_any_scope(lead: Lead, node: ast.AST, path: Path) -> Lead:
    """A lead at the node, which keeps the calls that were entered only if it is in the same function."""
    return Lead(node, path, lead.calls if scope_of(node) is scope_of(lead.node) else ())


def _with_changes_in_place(walk: Walk, lead: Lead, read: ast.expr, trace: Trace) -> Trace:
    """The trace, with all that is put into the variable and any `requires_grad` that is set on it."""
    if trace.reach is not Reach.NONE:
        return trace
    variable = dotted(read) or ""
    binders = set(reaching(read, variable).binders)
    added = [walk.of(_in_any_scope(lead, value, path)) for value, path in _put_into(walk, read, lead.path)]
    if added:
        is_whole_list = trace.is_list and not lead.path
        trace = either([trace, *(map(list_of, added) if is_whole_list else added)])
        if not lead.path:
            walk.visited.update(dict.fromkeys(binders, trace))
    elif trace.is_list and not trace.cuts and any(map(call_taking, _mentions(read)[:-1])):
        return UNKNOWN  # a helper may fill it
    for flag in flags_in(file_of(read)):
        if flag.freezes or dotted(flag.subject) != variable or flag.subject is read:
            continue
        if not isinstance(parent(flag.node), ast.Expr) and isinstance(flag.node, ast.Call):
            continue
        if binders & set(reaching(flag.subject, variable).binders):
            walk.visited[flag.subject] = DATA
            trace = walk.new_leaf(cut_by(Kind.NEW_LEAF, flag.node, None, trace), min(binders, key=position))
        elif "." in variable and not binders:
            return UNKNOWN
    return trace


def _put_into(walk: Walk, read: ast.expr, path: Path) -> Iterator[tuple[ast.expr, Path]]:
    """What item stores and method calls may put into the variable, each with the rest of the path."""
    for mention in _mentions(read):
        above, call = parent(mention), call_of(attribute_on(mention))
        if isinstance(above, ast.Subscript) and above.value is mention and not is_load(above):
            key = selector_of(above.slice)
            if not path or EACH in (key, path[0]) or key == path[0]:
                walk.visited[mention] = DATA
                yield above, path[1:]
        elif call and isinstance(parent(call), ast.Expr) and not re.search("backward|grad", last_name(call)):
            walk.visited[mention] = DATA
            yield from ((given, path[1:] if last_name(call) == "append" else ()) for given in arguments(call))


def _guess_from_name(name: str) -> Trace:
    """The trace of a value whose source cannot be seen."""
    return DATA if name.endswith("loader") else UNKNOWN


def _mentions(read: ast.expr) -> list[ast.expr]:
    """The reads of the same variable in its function, or of the same attribute in its file."""
    if isinstance(read, ast.Attribute):
        return [n for n in file_of(read).attributes.get(read.attr, ()) if dotted(n) == dotted(read)]
    return [n for n in variables_in(scope_of(read)) if is_load(n) and dotted(n) == dotted(read)]


@remembered
def _all_callers(program: Program, function: Function) -> list[Link]:
    """The function's calls, or none unless all are in sight. A `forward` is called through instances."""
    callers, cls = program.calls.callers(function), class_of_method(function)
    is_forward = function.name == "forward"
    if any(gap.at is not function or not is_forward for gap in callers.gaps):
        return []
    if cls is None or not is_forward:
        return list(callers.found)
    if program.classes.descendants(cls):
        return []
    flows = [flow_from(program, made) for made in program.calls.constructions(cls)]
    uses = [use for flow in flows for use in flow.found]
    if any(flow.gaps for flow in flows) or any(map(call_taking, uses)):
        return []
    links = (link for use in uses if (call := call_of(use)) for link in program.calls.links(call))
    return [*(link for link in links if link.function is function), *callers.found]
