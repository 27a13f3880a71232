"""Casts what a model returns to float32: a tensor, or the tensors in a tuple, a dict or a record."""

import ast
from collections.abc import Iterator
from functools import partial

from codemods.operations import Insert, Operation
from codemods.passes.apex.apex_amp.autocast.dtypes import (
    NOT_FLOATS,
    PRODUCTS,
    VIEWS,
    Floats,
    is_float32_under_autocast,
    operation_of,
    tensors_given,
    type_givers,
)
from codemods.passes.apex.apex_amp.autocast.outputs import as_float32
from codemods.passes.apex.apex_amp.autocast.trails import TensorTrails
from codemods.queries import (
    Lead,
    Program,
    Sequence,
    attribute_on,
    call_of,
    call_taking,
    code_of,
    dotted,
    flow_from,
    is_load,
    is_none,
    is_only_tested,
    last_name,
    parent,
    sole_target,
    statement_of,
)


class Results:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._floats = Floats(program)

    def casts(
        self, call: ast.AST, *, whole: bool, keys: tuple[object, ...] = ()
    ) -> dict[ast.AST, list[Operation]]:
        """For all that is used of it if `whole`, or else for the item that the keys select."""
        assert isinstance(call, ast.expr)
        if is_cast(call):
            return {call: []}
        if self.is_float_tensor(call):
            return {call: [as_float32(call)]}
        casts: dict[ast.AST, list[Operation]] = {}
        for key, part in self._parts_of(call):
            if not whole and keys[:1] != (key,) and keys[:1] != (...,):
                continue
            if part and (self._is_never_half(part) if whole else "loss" in last_name(part).lower()):
                casts[part] = []
            elif part is None or not (self.is_float_tensor(part) or is_cast(part)):
                if whole or keys[:1] == (key,):
                    return {}
            elif is_load(part):
                casts[part] = [] if is_cast(part) else [as_float32(part)]
            else:
                name = code_of(part)
                casts[part] = [Insert(statement_of(part), "after", f"{name} = {name}.float()")]
        return casts

    def _parts_of(self, call: ast.expr) -> Iterator[tuple[object, ast.expr | None]]:
        """Each selection from a result, or target that it is unpacked into; None for any other use."""
        flow = flow_from(self._program, call)
        for use in flow.found:
            match above := parent(use):
                case ast.Subscript(slice=ast.Constant(value=key), ctx=ast.Load()):
                    yield key, above
                case ast.Attribute(attr=key, ctx=ast.Load()) if not call_of(above):
                    yield key, above
                case _:
                    yield None, None
        for escape in flow.escapes:
            if isinstance(escape, Sequence) and sole_target(parent(escape)) is escape:
                for index, target in enumerate(escape.elts):
                    is_used = flow_from(self._program, target)
                    if is_used.found or is_used.gaps:
                        yield index, target if dotted(target) else None
            else:
                yield None, None

    def _is_never_half(self, value: ast.expr) -> bool:
        program = self._program
        ends = TensorTrails(program).ends(Lead(value), partial(type_givers, program))
        return bool(ends) and all(
            isinstance(end.node, ast.Constant | ast.Compare)
            or operation_of(program, end.node) in NOT_FLOATS
            or is_float32_under_autocast(program, end.node)
            for end in ends
        )

    def is_float_tensor(self, value: ast.expr) -> bool:
        """By how it is made or, for a model that cannot be seen into, by how it is used."""
        if self._floats.includes(value):
            return True
        flow = flow_from(self._program, value)
        asked = {last_name(call_taking(use)) for use in flow.found}
        is_taken_apart = any(isinstance(escape, Sequence) for escape in flow.escapes) or any(
            isinstance(above := parent(use), ast.Subscript) and not isinstance(above.slice, ast.Tuple)
            for use in flow.found
        )
        may_be_none = any(
            is_only_tested(use) or any(map(is_none, getattr(parent(use), "comparators", ())))
            for use in flow.found
        )
        if is_taken_apart or may_be_none or asked & {"isinstance", "type", "hasattr", "is_tensor"}:
            return False
        return any(map(self._needs_floats, flow.found))

    def _needs_floats(self, use: ast.expr) -> bool:
        """Whether only a tensor of floats makes sense here."""
        above = parent(use)
        node = call_taking(use) or call_of(attribute_on(use)) or above
        if not isinstance(node, ast.Call | ast.BinOp) or use not in tensors_given(node):
            return False
        if isinstance(node, ast.BinOp):
            has_float = any(isinstance(getattr(side, "value", None), float) for side in tensors_given(node))
            return has_float or isinstance(node.op, ast.MatMult | ast.Div)
        name = operation_of(self._program, node)
        is_first = tensors_given(node)[0] is use and not isinstance(above, Sequence)
        if is_first and name in VIEWS - {"chunk", "split", "unbind"}:
            return any(map(self._needs_floats, flow_from(self._program, node).found))
        is_floating = is_float32_under_autocast(self._program, node) and name not in ("sum", "cumsum")
        return is_first and (is_floating or name in PRODUCTS or name in ("masked_fill", "sigmoid", "mean"))


def is_cast(node: ast.AST) -> bool:
    return last_name(attribute_on(node)) in ("float", "double")
