"""Variances, covariances and sparse products, which apex computed in float32 and autocast does not."""

import ast
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

from codemods.operations import Operation
from codemods.passes.apex.apex_amp.autocast.definitions import any_as_float32
from codemods.passes.apex.apex_amp.autocast.dtypes import (
    NOT_FLOATS,
    IsFloatTensor,
    dtype_sources,
    has_autocast_off,
    is_float32_under_autocast,
    is_lowered,
)
from codemods.passes.apex.apex_amp.autocast.reach import Reach
from codemods.passes.apex.apex_amp.options import Levels
from codemods.passes.apex.layers import may_run_in_forward
from codemods.passes.apex.suffixes import as_float32
from codemods.queries import (
    Function,
    Program,
    SourceFile,
    ancestors,
    argument,
    decorator_names,
    last_name,
    nodes_in,
)
from codemods.training.catalogue import names
from codemods.training.models.usage import is_forward
from codemods.training.tensors.operations import (
    ARRAY_LIBRARIES,
    TensorTrails,
    calls_an_instance,
    makes_array,
    operands_of,
    operation_of,
    trails_called_from,
)

_SPREADS = names("var std")
"""On apex's float32 list and not on autocast's. `mean` left that list with torch 1.1, and cannot overflow."""
_HIDDEN_PRODUCTS = names("cov corrcoef matrix_power pinv pinverse inner affine_grid")
"""apex patched only Python functions. Autocast also lowers the products that these call from C++."""
_SPARSE_PRODUCTS = ("torch.sparse.mm", "torch.sparse.addmm", "torch.spmm", "torch.smm", "torch.hspmm")
"""apex left them alone; autocast lowers them, and few have a float16 kernel."""
_TORCH_OPTIONS = names("dim keepdim unbiased")
_MAKE_COMPLEX = names("complex polar view_as_complex stft")


@dataclass
class Statistics:
    """The statistics in the files that may be computed under autocast."""

    program: Program
    levels: Levels
    reach: Reach
    files: Collection[SourceFile]

    def float32_products(self) -> Iterator[ast.Call]:
        """The products that apex left in float32, and for which autocast would undo a cast."""
        for call in nodes_in(self.files, ast.Call):
            if last_name(call).endswith("mm") and self.program.callee_name(call) in _SPARSE_PRODUCTS:
                if not _has_casts_off(call) and self.reach.includes(call):
                    yield call
        for call in self._calls(_HIDDEN_PRODUCTS):
            ends = [end for given in operands_of(call)[:1] for end in self._ends(given)]
            was_float16 = all(is_lowered(self.program, end) for end in ends) or (
                self.levels.casts_only_the_model and may_run_in_forward(self.program, call)
            )
            is_widened = "float" in map(last_name, ends)
            if (is_widened or not was_float16) and not any(map(self._has_other_type, ends)):
                yield call

    def cast_operands(self, call: ast.Call) -> Iterator[Operation]:
        """Casts those operands of one of `float32_products` that may be float16."""
        is_sparse = self.program.callee_name(call) in _SPARSE_PRODUCTS
        count = None if is_sparse else 2 if last_name(call) == "inner" else 1
        for operand in operands_of(call)[:count]:
            if all(map(self._is_never_float16, self._ends(operand))):
                continue
            if IsFloatTensor(self.program).of(operand) or (is_sparse and operand in call.args):
                yield as_float32(operand)
            else:
                yield from any_as_float32(self.program, operand)

    def casts_where_autocast_is_off(self) -> Iterator[Operation]:
        """Casts what may now enter a product as float16 under `autocast(enabled=False)`.

        apex ignored such a block, and gave the operands one type itself.
        """
        program = self.program
        files = (file for file in self.files if "autocast" in file.text)
        for node in filter(has_autocast_off, nodes_in(files, ast.Call, ast.BinOp)):
            is_layer_call = isinstance(node, ast.Call) and is_forward(program, node, ())
            if not (is_lowered(program, node) or is_layer_call) or not self.reach.includes(node):
                continue
            is_instance = isinstance(node, ast.Call) and calls_an_instance(program, node)
            for operand in getattr(node, "args", ()) if is_instance else operands_of(node):
                ends = (end for end in self._ends(operand) if not has_autocast_off(end))
                if any(not isinstance(end, ast.arg) and self._may_be_float16(end) for end in ends):
                    if IsFloatTensor(program).of(operand):
                        yield as_float32(operand)
                    else:
                        yield from any_as_float32(program, operand)

    def spreads(self, widened: Collection[ast.AST]) -> Iterator[tuple[ast.Call, ast.expr]]:
        """Each `var` or `std` that O1 ran in float32, with its operand, if autocast may make that float16."""
        program = self.program
        for call in () if self.levels.casts_only_the_model else self._calls(_SPREADS):
            is_function = program.callee_name(call).startswith("torch.")
            operand = argument(call, 0, "input") if is_function else getattr(call.func, "value", None)
            if operand is None:
                continue
            ends = [end for end in self._ends(operand) if end not in widened]
            if any(map(self._has_other_type, ends)) or not any(map(self._may_be_float16, ends)):
                continue
            # Arrays have these methods too, and no `.float()`.
            is_tensor = is_function or any(keyword.arg in _TORCH_OPTIONS for keyword in call.keywords)
            if is_tensor or may_run_in_forward(program, call) or IsFloatTensor(program).of(operand):
                yield call, operand

    def _calls(self, wanted: Collection[str]) -> Iterator[ast.Call]:
        for call in nodes_in(self.files, ast.Call):
            if last_name(call) in wanted and operation_of(self.program, call) in wanted:
                is_foreign = self.program.callee_name(call).startswith((*ARRAY_LIBRARIES, "statistics."))
                if not is_foreign and not _has_casts_off(call) and self.reach.includes(call):
                    yield call

    @cached_property
    def _trails(self) -> TensorTrails:
        return trails_called_from(self.program, nodes_in(self.files, ast.Call))

    def _ends(self, operand: ast.expr) -> list[ast.AST]:
        # A layer's weights stay float32, though their trail ends at the layer. Numbers give no type.
        ends = dtype_sources(self._trails, operand, is_final=self._has_other_type)
        found = (
            end.selecting[0][0] if end.path[:1] in (("weight",), ("bias",)) else end.node for end in ends
        )
        return [node for node in found if not isinstance(node, ast.Constant)]

    def _has_other_type(self, node: ast.AST) -> bool:
        """Whether it makes an array, or a float64 or complex tensor, which `.float()` would spoil."""
        if not isinstance(node, ast.Call):
            return False
        is_complex = last_name(node) in _MAKE_COMPLEX or self.program.callee_name(node).startswith(
            "torch.fft."
        )
        is_double = any(last_name(given) in ("double", "float64") for given in (node, *operands_of(node)))
        return is_complex or is_double or makes_array(self.program, node)

    def _is_never_float16(self, end: ast.AST) -> bool:
        is_torch = self.program.callee_name(end).startswith("torch.") and not is_lowered(self.program, end)
        return is_torch or last_name(end) in {"float", *NOT_FLOATS} or self._has_other_type(end)

    def _may_be_float16(self, end: ast.AST) -> bool:
        # A layer may be handed anything, and an object that cannot be seen into may be a layer.
        if isinstance(end, ast.arg):
            return may_run_in_forward(self.program, end)
        may_be_layer = calls_an_instance(self.program, end) and not is_float32_under_autocast(
            self.program, end
        )
        return may_be_layer or is_lowered(self.program, end)


def _has_casts_off(node: ast.AST) -> bool:
    """Whether the author has switched apex's or autocast's casts off around it."""
    managers = (item.context_expr for above in ancestors(node) for item in getattr(above, "items", ()))
    is_decorated = any(
        isinstance(a, Function) and "float_function" in decorator_names(a) for a in ancestors(node)
    )
    return is_decorated or "disable_casts" in map(last_name, managers) or has_autocast_off(node)
