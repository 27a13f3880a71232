"""Finds the code that changes a parameter's gradient, also through an alias or a view."""

import ast
from functools import partial

from codemods.passes.apex.apex_amp.autocast.dtypes import first_operand
from codemods.queries import (
    EACH,
    Imported,
    Lead,
    Program,
    argument,
    arguments,
    attributes_named,
    enclosing_loops,
    executed,
    file_of,
    flattened,
    is_load,
    last_name,
    receiver,
    scope_of,
    value_assigned_to,
)
from codemods.training.catalogue import names
from codemods.training.scalers.gradient_reads import reads_input_gradient
from codemods.training.tensors.operations import VIEWS, TensorTrails, operands_of

_KEEP_VALUES = names("detach_ requires_grad_ share_memory_")
_SAME_VALUES = VIEWS | names("to float half type type_as Variable")
_ZEROS = names("zeros zeros_like new_zeros zero_ zeros_ _foreach_zero_")


class GradientWrites:
    """The statements and calls in some files that change a gradient."""

    def __init__(self, program: Program, imported: Imported) -> None:
        self._program = program
        self._trails = TensorTrails(program, is_end=_is_gradient)
        self.of_values: set[ast.AST] = set()
        """Those that may leave something other than zeros."""
        self.gradient_of: dict[ast.AST, ast.AST] = {}
        """The `.grad` that each write goes to."""
        self._resets: set[ast.AST] = set()
        for file in imported.with_attribute("grad", "_grad"):
            named = [*attributes_named([file], "grad", "_grad"), *filter(_sets_by_name, file.nodes(ast.Call))]
            scopes = set(map(scope_of, named))
            for node in file.nodes(ast.Assign, ast.AugAssign, ast.Call) if named else ():
                if file in imported.followed or scope_of(node) in scopes:
                    self._visit(node)
                if isinstance(node, ast.Call) and scope_of(node) in scopes:
                    self._visit_handover(node, imported)
        self.clearing_loops = {
            loop
            for reset in self._resets
            for loop in enclosing_loops(reset)[:1]
            if not any(n in self.of_values or last_name(n) == "backward" for n in executed(loop))
        }
        """The loops that do the work of `zero_grad`."""

    def _visit(self, node: ast.AST) -> None:
        if isinstance(node, ast.Assign):
            for target in (leaf for whole in node.targets for leaf in flattened(whole)):
                changed: list[ast.AST] = [target] if _is_gradient(target) else []
                match target:
                    case ast.Subscript(value=whole) | ast.Attribute(value=whole, attr="data"):
                        changed = self._gradients(Lead(whole))
                value = value_assigned_to(target) or node.value
                if changed and not _only_moves(value, target):
                    self._record(node, changed[:1], is_reset=self._is_zero(value))
        elif isinstance(node, ast.AugAssign):
            target = node.target.value if isinstance(node.target, ast.Subscript) else node.target
            is_reset = isinstance(node.op, ast.Mult) and self._is_zero(node.value)
            self._record(node, self._gradients(Lead(target)), is_reset=is_reset)
        elif isinstance(node, ast.Call):
            name, given = last_name(node), operands_of(node)
            if _sets_by_name(node):
                self._record(node, [node], is_reset=self._is_zero(node.args[2]))
            elif out := argument(node, None, "out"):
                self._record(node, self._gradients(Lead(out)), is_reset=name in _ZEROS)
            elif name.endswith("_") and not name.endswith("__") and name not in _KEEP_VALUES and given:
                changed = self._gradients(Lead(given[0]))
                if name.startswith("_foreach_") and node.args:
                    changed += self._gradients(Lead(node).item_of(node.args[0], EACH))
                takes_zero = name in ("fill_", "mul_", "copy_", "constant_") and self._is_zero(given[-1])
                self._record(node, changed, is_reset=name in _ZEROS or takes_zero)

    def _visit_handover(self, call: ast.Call, imported: Imported) -> None:
        """In a very large package a helper's parameter is not traced to its callers, so the call counts."""
        program = self._program
        given = [gradient for value in arguments(call) for gradient in self._gradients(Lead(value))]
        files = (file_of(link.function) for link in (program.calls.links(call) if given else ()))
        if any(program.index.is_remote(file.path) or file not in imported.followed for file in files):
            if any(map(_may_fill_a_tensor, program.calls.all_run_by(call))):
                self._record(call, given, is_reset=False)

    def _record(self, write: ast.AST, gradients: list[ast.AST], *, is_reset: bool) -> None:
        for gradient in gradients:
            if not reads_input_gradient(self._program, gradient):
                self.gradient_of[write] = gradient
                (self._resets if is_reset else self.of_values).add(write)

    def _gradients(self, lead: Lead) -> list[ast.AST]:
        ends = self._trails.ends(lead, partial(first_operand, VIEWS - names("clone cpu cat stack")))
        return [end.node for end in ends if _is_gradient(end.node)]

    def _is_zero(self, value: ast.AST) -> bool:
        def is_zero(node: ast.AST) -> bool:
            if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
                return is_zero(node.left) or is_zero(node.right)
            return last_name(node) in _ZEROS or (isinstance(node, ast.Constant) and not node.value)

        ends = self._trails.ends(Lead(value), partial(first_operand, _SAME_VALUES))
        return bool(ends) and all(is_zero(end.node) for end in ends)


def _is_gradient(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute) and node.attr in ("grad", "_grad")


def _may_fill_a_tensor(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        name = last_name(node)
        is_in_place = name.endswith("_") and not name.endswith("__") and name not in _KEEP_VALUES | _ZEROS
        return is_in_place or argument(node, None, "out") is not None
    is_part = isinstance(node, ast.Subscript) or (isinstance(node, ast.Attribute) and node.attr == "data")
    return isinstance(node, ast.AugAssign) or (is_part and not is_load(node))


def _sets_by_name(call: ast.Call) -> bool:
    is_set = last_name(call) == "setattr" and len(call.args) == 3
    return is_set and getattr(call.args[1], "value", None) == "grad"


def _only_moves(value: ast.expr, target: ast.expr) -> bool:
    """Whether the assignment keeps the values, as `p.grad.data = p.grad.data.to(device)` does."""
    while inner := receiver(value, *_SAME_VALUES):
        value = inner
    spellings = {
        ast.unparse(node).replace("._grad", ".grad").removesuffix(".data") for node in (value, target)
    }
    return len(spellings) == 1
