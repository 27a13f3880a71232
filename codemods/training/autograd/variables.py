"""What a variable, a parameter or an attribute holds, as far as gradients go."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace

from codemods.analysis.local.definitions import EACH, Path, assigned_value, reaching, selector_of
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
    variables_in,
)
from codemods.analysis.memory import remembered
from codemods.analysis.program import Program
from codemods.analysis.project.records import Link
from codemods.analysis.values.command_line import options_behind
from codemods.analysis.values.uses import flow_from
from codemods.source.file import file_of, parent
from codemods.training.autograd import operators
from codemods.training.autograd.leaves import flags_in
from codemods.training.autograd.traces import (
    CONSTANT,
    DATA,
    UNKNOWN,
    Kind,
    Reach,
    Trace,
    computed,
    cut_by,
    either,
    first_live,
    item_of,
    list_of,
)
from codemods.training.autograd.walk import Stack, Walk


def trace_name(walk: Walk, node: ast.Name, path: Path, stack: Stack) -> Trace:
    traces = {binder: walk.trace(binder, path, stack) for binder in reaching(node, node.id).binders}
    trace = either(traces.values()) if traces else _by_name(node.id)
    # A running total stops being its starting value once the loop has run.
    sums = [total for binder, total in traces.items() if isinstance(parent(binder), ast.AugAssign)]
    trace = replace(trace, may_be_plain=either(sums).may_be_plain) if sums else trace
    return _as_changed(walk, node, trace, path, stack)


def trace_store(walk: Walk, target: ast.expr, path: Path, stack: Stack) -> Trace:
    above = parent(target)
    if isinstance(above, ast.AugAssign):
        earlier = reaching(target, variable) if (variable := dotted(target)) else None
        old = [walk.trace(binder, path, stack) for binder in earlier.binders] if earlier else [DATA]
        is_sum = isinstance(above.op, ast.Add)
        return computed([either(old), walk.trace(above.value, (), stack)], is_sum=is_sum)
    source = assigned_value(target)
    if source is None:
        return UNKNOWN
    trace = walk.trace(source[0], source[1] + path, stack)
    return item_of(trace) if source[1] else trace


def trace_parameter(walk: Walk, parameter: ast.arg, path: Path, stack: Stack) -> Trace:
    function, default = scope_of(parameter), default_of(parameter)
    if not isinstance(function, Function) or class_of_self(parameter):
        return UNKNOWN
    is_entered = bool(stack) and stack[-1].function is function
    links = [stack[-1]] if is_entered else _callers(walk.program, function)
    if not links:
        is_scalar = last_name(parameter.annotation) in ("int", "float") or (
            isinstance(default, ast.Constant) and not is_none(default)
        )
        if operators.BATCH_PARAMETERS.get(function.name) == parameter.arg:
            return DATA
        return CONSTANT if is_scalar else _by_name(parameter.arg)
    given = (link.argument_for(parameter) or (None if link.unpacks else default) for link in links)
    outer = stack[:-1] if is_entered else ()
    return first_live(walk.trace(value, path, outer) if value else UNKNOWN for value in given)


def trace_attribute(walk: Walk, node: ast.Attribute, path: Path, stack: Stack) -> Trace:
    program, variable = walk.program, dotted(node)
    if node.attr in operators.DESCRIBING or last_name(node.value) in operators.CONFIGURATIONS:
        return CONSTANT
    local = reaching(node, variable) if variable else None
    sources = list(local.binders) if local else []
    if not local or local.from_entry:
        whole = walk.trace(node.value, (), stack)
        if node.attr == "data":
            return cut_by(Kind.DETACH, node, node.value, whole) if whole.forwards else whole
        if whole.forwards or (whole.reach is Reach.NONE and not whole.may_be_plain):
            return whole
        if options_behind(program, node):
            return CONSTANT
        owners = program.values.objects(node.value)
        members = [member for owner in owners for member in program.classes.members(owner, node.attr, node)]
        if not members or not all(map(program.values.objects, members)):
            return _by_name(node.attr)
        sources += members
    found = either(walk.trace(s, path, stack if scope_of(s) is scope_of(node) else ()) for s in sources)
    return _as_changed(walk, node, found, path, stack)


def _as_changed(walk: Walk, read: ast.Name | ast.Attribute, trace: Trace, path: Path, stack: Stack) -> Trace:
    """With all that is put into the variable in place, and any `requires_grad` that is set on it."""
    if trace.reach is not Reach.NONE:
        return trace
    variable = dotted(read) or ""
    binders = set(reaching(read, variable).binders)
    added = [
        walk.trace(value, onward, stack if scope_of(value) is scope_of(read) else ())
        for value, onward in _put_into(walk, read, path)
    ]
    if added:
        trace = either([trace, *(list_of(item) if trace.is_list and not path else item for item in added)])
        walk.visited.update(dict.fromkeys(binders, trace) if not path else {})
    elif trace.is_list and not trace.cuts and any(map(call_taking, _mentions(read)[:-1])):
        return UNKNOWN  # a helper may fill it
    for flag in flags_in(file_of(read)):
        if flag.value is False or dotted(flag.subject) != variable or flag.subject is read:
            continue
        if not isinstance(parent(flag.node), ast.Expr) and isinstance(flag.node, ast.Call):
            continue
        if binders & set(reaching(flag.subject, variable).binders):
            walk.visited[flag.subject] = DATA
            trace = walk.made_leaf(cut_by(Kind.COVER, flag.node, None, trace), min(binders, key=id))
        elif "." in variable and not binders:
            return UNKNOWN
    return trace


def _put_into(walk: Walk, read: ast.expr, path: Path) -> Iterator[tuple[ast.expr, Path]]:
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


def _by_name(name: str) -> Trace:
    """For what comes from out of sight."""
    return DATA if name.endswith("loader") else UNKNOWN


def _mentions(read: ast.expr) -> list[ast.expr]:
    """The reads of the same variable in its function, or of the same attribute in its file."""
    if isinstance(read, ast.Attribute):
        return [n for n in file_of(read).attributes.get(read.attr, ()) if dotted(n) == dotted(read)]
    return [n for n in variables_in(scope_of(read)) if is_load(n) and dotted(n) == dotted(read)]


@remembered
def _callers(program: Program, function: Function) -> list[Link]:
    """The function's calls, or none unless all are in sight. A `forward` is called through instances."""
    if any(
        gap.at is not function or function.name != "forward" for gap in program.calls.callers(function).gaps
    ):
        return []
    cls = class_of_method(function)
    if cls is None or function.name != "forward":
        return list(program.calls.callers(function).found)
    if program.classes.descendants(cls):
        return []
    flows = [flow_from(program, made) for made in program.calls.constructions(cls)]
    uses = [use for flow in flows for use in flow.found]
    if any(flow.escapes for flow in flows) or any(map(call_taking, uses)):
        return []
    links = (link for use in uses if (call := call_of(use)) for link in program.calls.links(call))
    return [link for link in links if link.function is function] + list(program.calls.callers(function).found)
