"""Variances, covariances and their kin, which apex computed in float32 and autocast does not."""

import ast
from collections.abc import Collection, Iterator
from functools import cached_property

from codemods.findings import CannotFix, place
from codemods.passes.apex.apex_amp.autocast.dtypes import (
    ARRAY_LIBRARIES,
    Floats,
    is_float32_under_autocast,
    is_lowered,
    operation_of,
    tensors_given,
    type_givers,
)
from codemods.passes.apex.apex_amp.autocast.regions import Region
from codemods.passes.apex.apex_amp.autocast.trails import TensorTrails
from codemods.passes.apex.apex_amp.options import Levels
from codemods.queries import (
    Function,
    Lead,
    Program,
    SourceFile,
    ancestors,
    argument,
    class_of_method,
    decorator_names,
    last_name,
    scope_of,
)
from codemods.training.catalogue import names

_SPREADS = names("var std")
"""On apex's float32 list and not on autocast's. `mean` left that list with torch 1.1, and cannot overflow."""
_HIDDEN_PRODUCTS = names("cov corrcoef matrix_power pinv pinverse inner affine_grid")
"""apex patched only Python functions. Autocast also lowers the products that these call from C++."""
_TORCH_OPTIONS = names("dim keepdim unbiased")
_MAKE_COMPLEX = names("complex polar view_as_complex stft")


class Statistics:
    def __init__(
        self, program: Program, levels: Levels, regions: Collection[Region], files: Collection[SourceFile]
    ) -> None:
        self._program = program
        self._levels = levels
        self._regions = regions
        self._files = sorted(files, key=lambda file: file.path)

    def check_no_hidden_product(self) -> None:
        """No cast helps these: autocast would undo it."""
        for call in self._calls(_HIDDEN_PRODUCTS):
            ends = [end for given in tensors_given(call)[:1] for end in self._ends(given)]
            was_float16 = all(is_lowered(self._program, end) for end in ends) or (
                self._levels.casts_only_the_model and self._is_in_a_layer(call)
            )
            is_widened = "float" in map(last_name, ends)
            if (is_widened or not was_float16) and not any(map(self._has_other_type, ends)):
                raise CannotFix(
                    f"the product within `{last_name(call)}` at {place(call)} "
                    "has to be kept out of autocast by hand"
                )

    def spreads(self, widened: Collection[ast.AST]) -> Iterator[tuple[ast.Call, ast.expr]]:
        """Each `var` or `std` that O1 ran in float32, with its operand, if that may now be float16."""
        for call in () if self._levels.casts_only_the_model else self._calls(_SPREADS):
            is_function = self._program.callee_name(call).startswith("torch.")
            operand = argument(call, 0, "input") if is_function else getattr(call.func, "value", None)
            if operand is None or isinstance(operand, ast.Starred):
                continue
            ends = [end for end in self._ends(operand) if end not in widened]
            if any(map(self._has_other_type, ends)) or not any(map(self._may_be_float16, ends)):
                continue
            # Arrays have these methods too, and no `.float()`.
            is_tensor = is_function or any(keyword.arg in _TORCH_OPTIONS for keyword in call.keywords)
            if is_tensor or self._is_in_a_layer(call) or Floats(self._program).includes(operand):
                yield call, operand

    def _calls(self, wanted: Collection[str]) -> Iterator[ast.Call]:
        program = self._program
        for call in (call for file in self._files for call in file.nodes(ast.Call)):
            if last_name(call) not in wanted or operation_of(program, call) not in wanted:
                continue
            is_other_library = program.callee_name(call).startswith((*ARRAY_LIBRARIES, "statistics."))
            if not is_other_library and not _is_shielded(call) and self._may_run_under_autocast(call):
                yield call

    def _may_run_under_autocast(self, call: ast.Call) -> bool:
        """Calls between layers cannot all be followed, so any `forward` may run in a region."""
        statements = (statement for region in self._regions for statement in region.statements)
        return any(
            code is scope_of(call) or code in ancestors(call) or self._program.calls.reaches(code, call)
            for code in (*statements, *self._forwards)
        )

    @cached_property
    def _forwards(self) -> list[Function]:
        functions = (function for file in self._files for function in file.nodes(ast.FunctionDef))
        return [f for f in functions if f.name == "forward" and self._is_in_a_layer(f.body[0])]

    @cached_property
    def _trails(self) -> TensorTrails:
        calls = (call for file in self._files for call in file.nodes(ast.Call))
        return TensorTrails(
            self._program, (link for call in calls for link in self._program.calls.links(call))
        )

    def _ends(self, operand: ast.expr) -> list[ast.AST]:
        def givers(lead: Lead) -> list[Lead]:
            return [] if self._has_other_type(lead.node) else list(type_givers(self._program, lead))

        # A layer's weights stay float32, though their trail ends at the layer. Numbers give no type.
        ends = self._trails.ends(Lead(operand), givers)
        found = (end.selecting[0] if end.path[:1] in (("weight",), ("bias",)) else end.node for end in ends)
        return [node for node in found if not isinstance(node, ast.Constant)]

    def _has_other_type(self, node: ast.AST) -> bool:
        """An array, or a tensor that `.float()` would take digits or an imaginary part from."""
        if not isinstance(node, ast.Call):
            return False
        is_foreign = self._program.callee_name(node).startswith((*ARRAY_LIBRARIES, "torch.fft."))
        is_double = any(last_name(given) in ("double", "float64") for given in (node, *tensors_given(node)))
        return is_foreign or is_double or last_name(node) in _MAKE_COMPLEX | {"numpy"}

    def _may_be_float16(self, end: ast.AST) -> bool:
        """A layer may be handed anything, and a call that cannot be seen into may run one."""
        if isinstance(end, ast.arg):
            return self._is_in_a_layer(end)
        if isinstance(end, ast.Call) and not is_float32_under_autocast(self._program, end):
            if any(isinstance(callee, ast.Call) for callee in self._program.values.callees(end)):
                return True
        return is_lowered(self._program, end)

    def _is_in_a_layer(self, node: ast.AST) -> bool:
        owner = class_of_method(scope_of(node))
        if owner is None or getattr(scope_of(node), "name", "") == "__init__":
            return False
        return "torch.nn.Module" in self._program.classes.external_bases(owner)


def _is_shielded(node: ast.AST) -> bool:
    """Whether the author has switched the casts off around it."""
    for above in ancestors(node):
        if isinstance(above, Function) and "float_function" in decorator_names(above):
            return True
        for manager in (item.context_expr for item in above.items) if isinstance(above, ast.With) else ():
            flag = argument(manager, None, "enabled") if isinstance(manager, ast.Call) else None
            is_off = last_name(manager) == "autocast" and getattr(flag, "value", None) is False
            if is_off or last_name(manager) == "disable_casts":
                return True
    return False
