"""Values that leave an autocast region. apex handed them on as float32; natively they stay float16."""

import ast
import re
from collections.abc import Collection
from functools import partial

from codemods.findings import CannotFix, place
from codemods.operations import Operation, Surround
from codemods.passes.apex.apex_amp.autocast.dtypes import Floats
from codemods.passes.apex.apex_amp.autocast.regions import Region, Regions
from codemods.queries import (
    Program,
    additions_in,
    ancestors,
    arguments,
    assigned_value,
    attribute_on,
    cached,
    call_of,
    call_taking,
    class_of_method,
    contains,
    dotted,
    flattened,
    is_load,
    last_name,
    parent,
    position,
    reaching,
    same_code,
    scope_of,
    sole_target,
    statement_of,
    variables_in,
)
from codemods.training import catalogue
from codemods.training.catalogue import TENSOR_METHODS
from codemods.training.roles import is_loss_call, takes_gradient

# Their results are no float16 tensors, inside a region or outside it.
_ENDS = catalogue.names(
    "item tolist float double long int bool argmax argmin argsort eq ne gt lt ge le size shape dim ndim numel"
    " device dtype backward len print isnan isinf isfinite isinstance keys sign grad loss"
)
_ONLY_RANKS = frozenset({"max", "min", "topk", "sort"})
_FLOAT32_UNDER_AUTOCAST = frozenset({"sum", "softmax", "log_softmax", "exp", "log", "pow", "norm", "cumsum"})
_NAMED_AS_FLOATS = re.compile(r"(logit|prob|score|feat|feature|emb|embedding)s?$", re.IGNORECASE)
_ONLY_ON_FLOATS = frozenset({"sigmoid", "softmax", "log_softmax", "tanh"})


class Outputs:
    def __init__(
        self,
        program: Program,
        finder: Regions,
        region: Region,
        losses: Collection[ast.expr],
        widened: Collection[ast.AST],
    ) -> None:
        self._widened = widened
        self._floats = Floats(program)
        self._program = program
        self._finder = finder
        self._region = region
        self._halves: set[ast.AST] = set()
        self._run_inside = {f for s in region.statements for f in program.calls.functions_run_by(s)}
        self._containers: set[str] = set()
        for statement in region.statements:
            self._containers |= {name for name, value in additions_in(statement) if self._may_be_half(value)}
            for target in variables_in(statement):
                source = None if is_load(target) else assigned_value(target)
                if (
                    source
                    and target not in widened
                    and not _is_loss(target, losses)
                    and self._may_be_half(source[0])
                ):
                    self._halves.add(target)

    def _is_half_variable(self, node: ast.AST) -> bool:
        variable = dotted(node)
        if variable is None or not is_load(node):
            return False
        if scope_of(node) is not scope_of(self._region.first):
            return "." in variable and variable in map(dotted, self._halves)
        is_filled = variable in self._containers and last_name(attribute_on(node)) not in ("append", "extend")
        return is_filled or not self._halves.isdisjoint(reaching(node, variable).binders)

    def _may_be_half(self, node: ast.AST) -> bool:
        if (
            node in self._widened
            or isinstance(node, ast.Compare)
            or (
                not isinstance(node, ast.Name)
                and last_name(node) in _ENDS | _FLOAT32_UNDER_AUTOCAST | {"numpy"}
            )
        ):
            return False
        if isinstance(node, ast.Call) and is_loss_call(self._program, node):
            return False
        if self._is_half_variable(node) or self._finder.is_forward(node):
            return True
        return any(
            self._may_be_half(child)
            for child in ast.iter_child_nodes(node)
            if isinstance(child, ast.expr | ast.keyword)
        )

    def casts(self, inside: Collection[ast.AST]) -> tuple[list[Operation], list[str]]:
        """The `.float()` casts for uses not `inside` autocast, and the variables that may need one."""
        operations: list[Operation] = []
        unknown: list[str] = []
        scope = scope_of(self._region.first)
        readers = getattr(class_of_method(scope), "body", [scope])
        # The iterable of a comprehension is looked at ahead of the items that it yields.
        reads = sorted(
            (node for reader in readers for node in variables_in(reader)), key=_order_of_evaluation
        )
        for read in filter(self._is_half_variable, reads):
            value = _selected(read)
            is_inside = any(contains(node, read) for node in inside) or scope_of(read) in self._run_inside
            if value in self._widened or is_harmless(value) or (is_inside and not _escapes_autocast(value)):
                continue
            call = call_taking(_through_views(value))
            if call and self._program.calls.runs(call, partial(takes_gradient, self._program)):
                continue  # a cast would cut it out of the graph that is differentiated
            if self._is_float_tensor(read, value):
                operations.append(Surround(value, suffix=".float()"))
            elif call and (self._finder.is_forward(call) or is_loss_call(self._program, call)):
                raise CannotFix(f"`{dotted(read)}` would reach float32 code at {place(read)} as float16")
            elif takers := _targets_taking(value):
                self._halves.update(takers)
            else:
                unknown.append(dotted(read) or "")
        return operations, unknown

    def _is_float_tensor(self, read: ast.expr, value: ast.expr) -> bool:
        if self._floats.includes(value):
            return True
        scopes = {scope_of(read), scope_of(self._region.first)}
        alike = [
            _selected(n)
            for scope in scopes
            for n in variables_in(scope)
            if dotted(n) == dotted(read) and is_load(n)
        ]
        alike = [node for node in alike if same_code(node, value)]
        if any(self._is_prediction_for_loss(node) or _is_used_as_floats(node) for node in alike):
            return True
        if not any(last_name(attribute_on(node)) in TENSOR_METHODS for node in alike):
            return False
        # One of several results may well hold indices; a model's only result does not.
        sources = [assigned_value(target) for target in self._halves if dotted(target) == dotted(read)] or [
            None
        ]
        is_sole_result = value is read and all(
            s and not s[1] and self._is_direct_result(s[0]) for s in sources
        )
        return is_sole_result or _NAMED_AS_FLOATS.search(last_name(value) or last_name(read)) is not None

    def _is_direct_result(self, value: ast.expr) -> bool:
        while (
            isinstance(value, ast.Call)
            and last_name(value) in TENSOR_METHODS
            and isinstance(value.func, ast.Attribute)
        ):
            value = value.func.value
        return self._finder.is_forward(value) and last_name(value) not in (
            "generate",
            "predict",
            "decode",
            "sample",
        )

    def _is_prediction_for_loss(self, node: ast.AST) -> bool:
        node = _through_views(node)
        call = call_taking(node)
        return call is not None and arguments(call)[0] is node and is_loss_call(self._program, call)


def is_harmless(value: ast.expr) -> bool:
    node = _through_views(value)
    above = parent(node)
    is_index = isinstance(above, ast.Subscript) and above.slice is node
    ends = last_name(attribute_on(node) or call_taking(node)) in _ENDS | _ONLY_RANKS
    return ends or is_index or isinstance(above, ast.Compare | ast.FormattedValue | ast.Delete)


def _is_loss(target: ast.expr, losses: Collection[ast.expr]) -> bool:
    """Autocast computes losses in float32."""
    is_backpropagated = any(target in reaching(loss, dotted(loss) or "_").binders for loss in losses)
    return is_backpropagated or "loss" in last_name(target).lower()


def _selected(read: ast.expr) -> ast.expr:
    """`outputs[1]` or `outputs.logits`, where that is what the read is for."""
    while True:
        above = parent(read)
        is_item = (
            isinstance(above, ast.Subscript) and isinstance(above.slice, ast.Constant) and is_load(above)
        )
        is_field = (
            isinstance(above, ast.Attribute)
            and not call_of(above)
            and above.attr not in _ENDS | TENSOR_METHODS
        )
        if not (isinstance(above, ast.expr) and (is_item or is_field)):
            return read
        read = above


def _through_views(node: ast.AST) -> ast.AST:
    """The end of a chain of indexing and of methods that keep the type."""
    while True:
        attribute, above = attribute_on(node), parent(node)
        if attribute and attribute.attr in TENSOR_METHODS - _ENDS - {"numpy", "sum"}:
            node = call_of(attribute) or attribute
        elif isinstance(above, ast.Subscript) and above.value is node and is_load(above):
            node = above
        else:
            return node


def _escapes_autocast(value: ast.expr) -> bool:
    """Conversion to NumPy and assignment into a tensor are not cast, even inside a region."""
    node = _through_views(value)
    is_stored = isinstance(target := sole_target(parent(node)), ast.Subscript) and not isinstance(
        target.slice, ast.Constant
    )
    return last_name(attribute_on(node)) == "numpy" or is_stored


def _is_used_as_floats(value: ast.expr) -> bool:
    above = parent(_through_views(value))
    is_multiplied = isinstance(above, ast.BinOp) and isinstance(above.op, ast.MatMult)
    operations = {last_name(node) for node in ancestors(value) if contains(_through_views(value), node)}
    return is_multiplied or bool({*operations, last_name(call_taking(value))} & _ONLY_ON_FLOATS)


def _targets_taking(value: ast.expr) -> list[ast.AST]:
    """The variables that get the value, or its items: by assignment, unpacking or a loop."""
    while (call := call_taking(value)) and dotted(call.func) in ("zip", "enumerate", "reversed", "list"):
        value = call
    above = parent(value)
    targets = (
        [above.target] if isinstance(above, ast.For | ast.comprehension) else getattr(above, "targets", [])
    )
    return [leaf for target in targets for leaf in flattened(target)]


def as_float32(tensor: ast.expr) -> Surround:
    is_loose = isinstance(tensor, ast.BinOp | ast.UnaryOp | ast.IfExp | ast.BoolOp | ast.Compare)
    return Surround(tensor, "(", ").float()") if is_loose else Surround(tensor, suffix=".float()")


@cached
def _order_of_evaluation(node: ast.AST) -> tuple[object, ...]:
    return position(statement_of(node)), not any(isinstance(a, ast.comprehension) for a in ancestors(node))
