"""Finds code that relies on a tensor and its moved copy being two tensors."""

import ast
from collections.abc import Collection

from codemods.analysis.local.scopes import loads, scope_of
from codemods.analysis.local.syntax import (
    attribute_on,
    call_of,
    call_taking,
    contains,
    dotted,
    flattened,
    is_load,
    is_only_looked_at,
    last_name,
    position,
    read_in,
    receiver_of,
    variables_in,
)
from codemods.analysis.program import Program
from codemods.source.file import parent
from codemods.training.catalogue import names

_VIEWS = names(
    "data detach numpy cpu to float contiguous view view_as reshape flatten ravel squeeze unsqueeze t T mT"
    " transpose permute narrow select expand expand_as diagonal split chunk unbind share_memory_"
    " asarray as_tensor from_numpy Parameter dict list tuple"
)


def use_of_original(program: Program, move: ast.Call, optimized: Collection[ast.AST]) -> ast.AST | None:
    """Where a view from before the move is used after it, or the copy is filled from another tensor.

    `optimized` has the reads that hand the tensor to its optimizer.
    """
    variable = dotted(receiver_of(move))
    for read in variables_in(scope_of(move)):
        if dotted(read) != variable or not is_load(read) or read in optimized or contains(move, read):
            continue
        view = _outermost_view(read)
        use = _later_use(program, view, move) if position(read) < position(move) else _refill(view, variable)
        if use:
            return use
    return None


def _outermost_view(node: ast.AST) -> ast.AST:
    """The largest expression that may share the tensor's memory."""
    while True:
        above, member, call = parent(node), attribute_on(node), call_taking(node)
        if member and member.attr in _VIEWS:
            node = call_of(member) or member
        elif call and last_name(call) in _VIEWS:
            node = call
        elif isinstance(above, ast.Subscript | ast.Tuple | ast.List | ast.Dict | ast.IfExp):
            node = above
        else:
            return node


def _later_use(program: Program, view: ast.AST, move: ast.Call) -> ast.AST | None:
    """Where the view may be kept, or read through an alias, after the move."""
    if (call := call_taking(view)) and not is_only_looked_at(view):
        if last_name(call) in ("append", "extend", "update"):
            return call
        # A library's function computes something new. Other code may keep what it is given.
        return None if program.callee_name(call) else _later_use(program, call, move)
    above = parent(view)
    if not isinstance(above, ast.Assign | ast.AnnAssign | ast.NamedExpr) or above.value is not view:
        return None
    targets = above.targets if isinstance(above, ast.Assign) else [above.target]
    for alias in (leaf for target in targets for leaf in flattened(target)):
        if not isinstance(alias, ast.Name):
            if last_name(alias) not in ("data", "grad"):
                return alias
            continue
        for read in loads(alias.id, scope_of(alias)):
            if scope_of(read) is not scope_of(move) or position(read) > position(move):
                return read
            if position(read) > position(view) and (use := _later_use(program, _outermost_view(read), move)):
                return use
    return None


def _refill(view: ast.AST, variable: str | None) -> ast.AST | None:
    """The call `view.copy_(other)`, if `other` does not come from the variable."""
    call = call_of(attribute_on(view))
    is_filled = call and last_name(call) == "copy_" and not any(variable in read_in(a) for a in call.args)
    return call if is_filled else None
