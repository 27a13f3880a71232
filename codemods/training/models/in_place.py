"""Writes that give a tensor other values while it stays the same object."""

import ast

from codemods.analysis.local.syntax import attribute_on, call_of, call_taking, is_load, last_name
from codemods.source.file import parent
from codemods.training import catalogue

# Scaling, clamping and random fills are left out: they are how decay, clipping and initialisation are done.
_WRITES = catalogue.names("add_ sub_ subtract_ addcdiv_ addcmul_ addmm_ lerp_ copy_ set_ index_add_")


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
