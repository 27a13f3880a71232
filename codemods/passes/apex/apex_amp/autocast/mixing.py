"""Operations that need operands of one type. O2 had the whole model in float16; autocast has it mixed."""

import ast
from collections.abc import Collection, Iterator

from codemods.findings import CannotFix, place
from codemods.operations import Surround
from codemods.passes.apex.apex_amp.autocast.dtypes import is_lowered, tensors_given, type_givers
from codemods.passes.apex.apex_amp.autocast.fragile import FILLS, NEED_ONE_TYPE, cast_to, cast_to_destination
from codemods.passes.apex.apex_amp.autocast.outputs import as_float32
from codemods.passes.apex.apex_amp.autocast.trails import TensorTrails
from codemods.queries import (
    Lead,
    Program,
    SourceFile,
    class_of_method,
    dotted,
    ingredients,
    last_name,
    receiver,
    same_code,
    scope_of,
    sole_target,
)

_SPARSE_PRODUCTS = ("torch.sparse.mm", "torch.sparse.addmm", "torch.spmm", "torch.smm", "torch.hspmm")


def check_no_sparse_product(program: Program, files: Collection[SourceFile]) -> None:
    """apex left these alone. Autocast lowers them, and few of them have a float16 kernel."""
    for file in sorted(files, key=lambda file: file.path):
        for call in (call for call in file.nodes(ast.Call) if last_name(call).endswith("mm")):
            if class_of_method(scope_of(call)) and program.callee_name(call) in _SPARSE_PRODUCTS:
                raise CannotFix(f"the sparse product at {place(call)} has to be kept out of autocast by hand")


def casts_to_one_type(program: Program, files: Collection[SourceFile]) -> list[Surround]:
    """For the methods of the files' layers. Each cast is right whatever the types turn out to be."""
    nodes = (
        node for file in sorted(files, key=lambda f: f.path) for node in file.nodes(ast.Assign, ast.Call)
    )
    return list({cast.node: cast for node in nodes for cast in _casts_for(program, node)}.values())


def _casts_for(program: Program, node: ast.AST) -> Iterator[Surround]:
    if isinstance(node, ast.Assign) and isinstance(target := sole_target(node), ast.Subscript):
        is_indexed = not isinstance(target.slice, ast.Constant | ast.Slice) and dotted(target.value)
        if is_indexed and _is_in_a_layer(program, node) and _is_buffer(program, target.value):
            yield from [cast_to(target.value, node.value)] if _may_be_lowered(program, node.value) else []
    name = last_name(node).removesuffix("_") if isinstance(node, ast.Call) else ""
    if name not in NEED_ONE_TYPE | FILLS or not _is_in_a_layer(program, node):
        return
    given = tensors_given(node)
    lowered = [operand for operand in given if _may_be_lowered(program, operand)]
    is_in_place = last_name(node).endswith("_")
    if name == "lerp" and not is_in_place:
        yield from map(as_float32, lowered)
    elif name in NEED_ONE_TYPE:
        yield from filter(None, (cast_to_destination(node, operand) for operand in given[-1:] if lowered))
    elif given and given[0] in lowered and _fills_by_another_type(program, node):
        if is_in_place:
            raise CannotFix(
                f"the fill at {place(node)} takes its limit from another type; use the tensor's own"
            )
        yield as_float32(given[0])


def _is_in_a_layer(program: Program, node: ast.AST) -> bool:
    owner = class_of_method(scope_of(node))
    is_forward = getattr(scope_of(node), "name", "") != "__init__"
    return owner is not None and is_forward and "torch.nn.Module" in program.classes.external_bases(owner)


def _is_buffer(program: Program, node: ast.expr) -> bool:
    """Whether it is a tensor that takes its type from another, and so was float16."""
    names = [
        last_name(origin) if isinstance(origin, ast.Call) else "" for origin in program.values.objects(node)
    ]
    return bool(names) and all(n.endswith("_like") or n.startswith("new_") or n == "clone" for n in names)


def _may_be_lowered(program: Program, node: ast.expr) -> bool:
    """Whether it may take its type from a layer, including one that cannot be told."""

    def is_unknown_layer(made: ast.AST) -> bool:
        if not isinstance(made, ast.Call) or not isinstance(made.func, ast.Name | ast.Subscript):
            return False
        return not program.callee_name(made) and not program.calls.is_seen_into(made)

    def givers(lead: Lead) -> list[Lead]:
        return [] if is_unknown_layer(lead.node) else list(type_givers(program, lead))

    ends = (end.node for end in TensorTrails(program).ends(Lead(node), givers))
    return any(is_lowered(program, end) or is_unknown_layer(end) for end in ends)


def _fills_by_another_type(program: Program, fill: ast.AST) -> bool:
    """`torch.finfo(self.weight.dtype).min` was float16's least number, and now overflows it."""
    values = ingredients(program, *tensors_given(fill)[-1:], opaque=lambda node: isinstance(node, ast.Call))
    limits = [node for node in values if isinstance(node, ast.Call) and last_name(node) == "finfo"]
    owners = (given.value for limit in limits for given in limit.args if isinstance(given, ast.Attribute))
    filled = receiver(fill, last_name(fill))
    return any(dotted(owner) != "torch" and not (filled and same_code(owner, filled)) for owner in owners)
