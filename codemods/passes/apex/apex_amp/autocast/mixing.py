"""Operations that need operands of one type. O2 had the whole model in float16; autocast has it mixed."""

import ast
from collections.abc import Collection, Iterator

from codemods.findings import CannotFix, place
from codemods.fixes.names import quoted
from codemods.operations import Surround
from codemods.passes.apex.apex_amp.autocast.dtypes import IsFloatTensor, dtype_sources, is_lowered
from codemods.passes.apex.apex_amp.autocast.fragile import (
    FILLS,
    NEED_ONE_TYPE,
    cast_like,
    cast_to_destination,
    casts_on_store,
    sources_of,
)
from codemods.passes.apex.apex_amp.autocast.reach import Reach
from codemods.passes.apex.layers import may_run_in_forward
from codemods.passes.apex.suffixes import as_float32
from codemods.queries import (
    Origin,
    Program,
    SourceFile,
    backward_slice,
    code_of,
    dotted,
    last_name,
    nodes_in,
    receiver,
    same_code,
    sole_target,
)
from codemods.training.tensors.operations import VIEWS, TensorTrails, operands_of

_BOUNDS = {"min": "max", "max": "min"}


def casts_to_one_type(program: Program, files: Collection[SourceFile], reach: Reach) -> list[Surround]:
    """The casts for such operations in the files' layers. Each is right whatever the types turn out to be."""
    nodes = nodes_in(files, ast.Assign, ast.Call)
    casts = (cast for node in nodes for cast in _casts_for(program, node, reach))
    return list({cast.node: cast for cast in casts}.values())


def _casts_for(program: Program, node: ast.AST, reach: Reach) -> Iterator[Surround]:
    if isinstance(node, ast.Assign) and isinstance(target := sole_target(node), ast.Subscript):
        is_indexed = not casts_on_store(target) and dotted(target.value)
        if is_indexed and may_run_in_forward(program, node) and _inherits_dtype(program, target.value):
            if _may_be_lowered(program, node.value) and reach.includes(node):
                yield cast_like(target.value, node.value)
    name = last_name(node).removesuffix("_")
    if name not in NEED_ONE_TYPE | FILLS or not may_run_in_forward(program, node):
        return
    given = operands_of(node)
    lowered = [operand for operand in given if _may_be_lowered(program, operand)]
    if not lowered or not reach.includes(node):
        return
    is_in_place = last_name(node).endswith("_")
    if name == "lerp" and not is_in_place:
        yield from map(as_float32, lowered)
    elif name in NEED_ONE_TYPE and isinstance(node, ast.Call):
        for keyword, source in sources_of(node, name).items():
            may_be_number = name == "scatter" or keyword == "weight"
            cast = cast_to_destination(node, source)
            is_tensor = _is_tensor(program, source) if cast and may_be_number else True
            if cast and is_tensor is None:
                yield _if_tensor(cast, source)
            elif cast and is_tensor:
                yield cast
    elif given[0] in lowered and _fills_by_another_type(program, node):
        yield _within_limits(node, given[0]) if is_in_place else as_float32(given[0])


def _if_tensor(cast: Surround, source: ast.expr) -> Surround:
    """The cast, for a source that may be a number instead."""
    name = dotted(source)
    if name is None:
        raise CannotFix(
            f"`{code_of(source)}` at {place(source)} may be a number, or a tensor that needs a cast"
        )
    return Surround(source, suffix=f"{cast.suffix} if hasattr({name}, {quoted('to', source)}) else {name}")


def _within_limits(fill: ast.AST, filled: ast.expr) -> Surround:
    """Bounds the value of an in-place fill by the limits of the tensor's own type."""
    value, name = operands_of(fill)[-1], dotted(filled)
    if (
        name
        and isinstance(value, ast.Attribute)
        and isinstance(value.value, ast.Call)
        and value.attr in _BOUNDS
    ):
        limit = f"{code_of(value.value.func)}({name}.dtype).{value.attr}"
        return Surround(value, f"{_BOUNDS[value.attr]}(", f", {limit})")
    raise CannotFix(f"the fill at {place(fill)} takes its limit from another type; use the tensor's own")


def _is_tensor(program: Program, value: ast.expr) -> bool | None:
    """Whether it is a tensor rather than a number. None if that cannot be told."""

    def makes_tensor(made: Origin) -> bool:
        is_view = isinstance(made, ast.Call) and last_name(made) in VIEWS
        return is_view or program.callee_name(made).startswith("torch.")

    def is_number(end: ast.AST) -> bool:
        is_count = last_name(end) in ("item", "size", "shape", "len", "numel")
        return is_count or isinstance(end, ast.Constant) or dotted(getattr(end, "func", end)) == "float"

    if IsFloatTensor(program).of(value) or all(map(makes_tensor, program.values.origins(value))):
        return True
    ends = dtype_sources(TensorTrails(program), value, is_final=lambda node: isinstance(node, ast.Call))
    return False if all(is_number(end.node) for end in ends) else None


def _inherits_dtype(program: Program, node: ast.expr) -> bool:
    """Whether it is made like another tensor, as by `zeros_like`, and so was float16 under O2."""
    names = [last_name(o) if isinstance(o, ast.Call) else "" for o in program.values.objects(node)]
    return bool(names) and all(n.endswith("_like") or n.startswith("new_") or n == "clone" for n in names)


def _may_be_lowered(program: Program, node: ast.expr) -> bool:
    """Whether it may take its type from a layer, including one that cannot be traced."""

    def is_unknown_layer(made: ast.AST) -> bool:
        if not isinstance(made, ast.Call) or not isinstance(made.func, ast.Name | ast.Subscript):
            return False
        return not program.callee_name(made) and not program.calls.is_seen_into(made)

    ends = dtype_sources(TensorTrails(program), node, is_final=is_unknown_layer)
    return any(is_lowered(program, end.node) or is_unknown_layer(end.node) for end in ends)


def _fills_by_another_type(program: Program, fill: ast.AST) -> bool:
    """Whether the value is a limit of another tensor's type, such as `torch.finfo(self.weight.dtype).min`.

    With float32 weights, that overflows a float16 tensor.
    """
    values = backward_slice(program, *operands_of(fill)[-1:], opaque=lambda node: isinstance(node, ast.Call))
    limits = [node for node in values if isinstance(node, ast.Call) and last_name(node) == "finfo"]
    owners = (given.value for limit in limits for given in limit.args if isinstance(given, ast.Attribute))
    filled = receiver(fill, last_name(fill))
    return any(dotted(owner) != "torch" and not (filled and same_code(owner, filled)) for owner in owners)
