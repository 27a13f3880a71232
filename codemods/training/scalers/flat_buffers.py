"""Finds flat buffers of which the parameters' gradients are views. Whoever uses one works on gradients."""

import ast

from codemods.queries import (
    Program,
    SourceFile,
    attribute_on,
    attributes_named,
    backward_slice,
    dotted,
    file_of,
    flow_from,
    last_name,
    receiver,
    remembered,
    value_assigned_to,
)
from codemods.training.catalogue import names

_TAKE_PARTS = ("narrow", "split", "chunk")
_SHARE_MEMORY = names("view view_as reshape detach zip enumerate") | {*_TAKE_PARTS}
_IGNORE_VALUES = names("zero_ numel size shape dtype device")


@remembered
def flat_buffer_uses(program: Program, near: SourceFile) -> frozenset[ast.AST]:
    """The variables that hold such a buffer where it is used, in the code that may run beside this file."""
    if program.budget.is_screening:
        return frozenset()
    paths = program.snapshot.mentioning(".grad=", "._grad=", ".grad.data=")
    files = program.index.read_same_program(sorted(paths), near.tree).found
    targets = (
        t for grad in attributes_named(files, "grad", "_grad") for t in (grad, attribute_on(grad)) if t
    )
    views = backward_slice(program, *filter(None, map(value_assigned_to, targets)), opaque=_has_own_memory)
    wholes = [whole for whole in map(_parted, views) if whole and dotted(whole)]
    buffers = (made for whole in wholes for made in program.values.nodes(whole) if _is_tensor(program, made))
    uses = (use for made in buffers for use in flow_from(program, made).found)
    return frozenset(use for use in uses if dotted(use) and use not in wholes)


def reads_flat_buffer(program: Program, node: ast.AST) -> bool:
    """Whether the expression or simple statement uses the values in such a buffer."""
    uses = flat_buffer_uses(program, file_of(node))
    if not uses or not isinstance(node, ast.expr | ast.stmt) or hasattr(node, "body"):
        return False
    reads = (inner for inner in ast.walk(node) if inner in uses)
    return any(last_name(attribute_on(read)) not in _IGNORE_VALUES for read in reads)


def _has_own_memory(node: ast.AST) -> bool:
    return isinstance(node, ast.BinOp) or (
        isinstance(node, ast.Call) and last_name(node) not in _SHARE_MEMORY
    )


def _parted(node: ast.AST) -> ast.expr | None:
    """`flat` in `flat[a:b]` or `flat.split(sizes)`."""
    is_slice = isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Slice)
    return getattr(node, "value", None) if is_slice else receiver(node, *_TAKE_PARTS)


def _is_tensor(program: Program, made: ast.AST) -> bool:
    is_torch = program.callee_name(made).startswith("torch.")
    return isinstance(made, ast.Call) and (
        is_torch or last_name(made) in ("cuda", "to", "new", "new_zeros", "zero_")
    )
