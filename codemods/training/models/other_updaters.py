"""Finds what may train a module's weights other than a given optimizer."""

import ast
from collections.abc import Iterator

from codemods.analysis.local.graphs import reachable
from codemods.analysis.local.scopes import scope_of
from codemods.analysis.local.syntax import (
    Comprehension,
    attribute_on,
    call_of,
    call_taking,
    dotted,
    executed,
    is_load,
    last_name,
    position,
    statement_of,
)
from codemods.analysis.order import runs_after
from codemods.analysis.program import Program
from codemods.analysis.unseen.unknown_code import is_unresolved
from codemods.analysis.values.uses import flow_from
from codemods.findings import CannotFix, place
from codemods.source.file import parent
from codemods.training import catalogue
from codemods.training.models.usage import PARAMETER_METHODS, REGROUPS, WEIGHTS, attributes_used
from codemods.training.roles import is_optimizer, takes_gradient, update_by, update_calls

# Scaling, clamping and random fills are left out: they are how decay, clipping and initialisation are done.
_WRITES = catalogue.names("add_ sub_ subtract_ addcdiv_ addcmul_ addmm_ lerp_ copy_ set_ index_add_")
_UPDATE_HOOK = "register_post_accumulate_grad_hook"


def reads_after(statement: ast.stmt, code: str) -> list[ast.AST]:
    """The reads that are spelt as `code` in the later statements of the same scope."""
    reads = filter(is_load, executed(scope_of(statement)))
    return [n for n in reads if position(statement_of(n)) > position(statement) and ast.unparse(n) == code]


def weight_uses(
    program: Program, statement: ast.stmt, module: str, value: ast.expr | None = None
) -> list[ast.AST]:
    """Where a module, its parameters, or collections of those end up after the statement.

    `module` is its code, and `value` the expression that it is assigned, if any.
    """
    starts = [*(program.values.nodes(value) if value else ()), *reads_after(statement, module)]
    holders = reachable(starts, lambda node: filter(None, map(_next_holder, flow_from(program, node).ends)))
    ends = (end for holder in holders for end in flow_from(program, holder).ends)
    return [end for end in dict.fromkeys(ends) if _next_holder(end) is None]


def _next_holder(node: ast.AST) -> ast.AST | None:
    """The expression or loop variable that takes the weights on from the node."""
    above = parent(node)
    if isinstance(above, ast.Attribute):
        if above.attr in PARAMETER_METHODS:
            return call_of(above)
        return above if above.attr in WEIGHTS and is_load(above) else None
    if isinstance(above, ast.For | ast.comprehension) and above.iter is node:
        return above.target.elts[-1] if isinstance(above.target, ast.Tuple) else above.target
    if isinstance(above, Comprehension | ast.Starred | ast.BinOp):
        return above
    return call_taking(node) if last_name(call_taking(node)) in REGROUPS else None


def has_own_optimizer(program: Program, uses: list[ast.AST], optimizer: ast.Call) -> bool:
    """Whether another optimizer is given the weights."""
    return any(call is not optimizer and is_optimizer(program, call) for call in _calls_taking(uses))


def is_updated_otherwise(program: Program, uses: list[ast.AST]) -> bool:
    """Whether the weights are stepped by hand, or by what a factory out of sight makes of them."""
    if _is_updated_by_hand(uses) or _UPDATE_HOOK in attributes_used(uses):
        return True
    for call in _calls_taking(uses):
        if takes_gradient(program, call):
            return True
        if not is_optimizer(program, call) and not program.calls.links(call):
            if program.forwarded(call) is None and any(map(update_by, flow_from(program, call).found)):
                return True
    return False


def require_no_other_updater(program: Program, optimizer: ast.Call, uses: list[ast.AST]) -> None:
    """Raises CannotFix if unknown code is given the weights, or if training writes to them."""
    writes = set(_writes(uses))
    for update in update_calls(program, optimizer) if writes else ():
        for visit in runs_after(program, update, wanted=writes.__contains__, until=writes.__contains__):
            raise CannotFix(
                f"{place(visit.node)} sets the new weights by hand; "
                "if the optimizer should train them too, build it later"
            )
    for call in _calls_taking(uses):
        if not is_optimizer(program, call) and is_unresolved(program, call):
            raise CannotFix(
                f"{place(call)} hands the new weights to code that cannot be seen, which may train them; "
                "if it does not, build the optimizer later"
            )


def _calls_taking(uses: list[ast.AST]) -> Iterator[ast.Call]:
    return filter(None, map(call_taking, uses))


def _is_updated_by_hand(uses: list[ast.AST]) -> bool:
    """Whether one function reads the weights' gradients and then writes to the weights."""
    readers = [statement_of(use) for use in uses if last_name(attribute_on(use)) == "grad"]
    return any(
        scope_of(reader) is scope_of(write) and position(reader) <= position(write)
        for write in _writes(uses)
        for reader in readers
    )


def _writes(uses: list[ast.AST]) -> list[ast.AST]:
    """The uses that overwrite the weights in place."""
    reads = [use for use in uses if is_load(use) or not hasattr(use, "ctx")]
    # The target of `p -= step` or of `head.weight -= step` is no read, so it is not among the uses.
    names = {(scope_of(read), read.id) for read in reads if isinstance(read, ast.Name)}
    targets = (
        node.target
        for scope in dict.fromkeys(map(scope_of, reads))
        for node in executed(scope)
        if isinstance(node, ast.AugAssign)
        if (scope, dotted(node.target)) in names
        or (last_name(node.target) in WEIGHTS and getattr(node.target, "value", None) in reads)
    )
    return list(filter(is_overwritten, (*reads, *targets)))


def is_overwritten(tensor: ast.AST) -> bool:
    """Whether this mention assigns to the tensor's values or adds to them, as in `p.data.sub_(step)`."""
    view = tensor
    while inner := _view_of(view):
        view = inner
    above = parent(view)
    if isinstance(above, ast.AugAssign) and above.target is view:
        return isinstance(above.op, ast.Add | ast.Sub)
    if not isinstance(view, ast.Name | ast.arg | ast.Call) and isinstance(above, ast.Assign):
        return not is_load(view)
    if (call := call_taking(view)) and call.args[:1] == [view]:
        return last_name(call).removeprefix("_foreach_") in _WRITES
    return last_name(attribute_on(view)) in _WRITES


def _view_of(node: ast.AST) -> ast.AST | None:
    """The expression directly around the node, if it shares its memory: an index, `.data` or `.detach()`."""
    above = parent(node)
    if isinstance(above, ast.Subscript) and above.value is node:
        return above
    if isinstance(above, ast.Attribute) and above.attr in ("data", "detach"):
        return call_of(above) or above
    return None
