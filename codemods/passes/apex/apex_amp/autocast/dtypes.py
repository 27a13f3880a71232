"""Follows a tensor back to the operations that decide its type under autocast.

To lower an operation is to run it in float16.
"""

import ast
from collections.abc import Callable, Collection, Iterable, Iterator

from codemods.queries import (
    EACH,
    Evaluator,
    Lead,
    Program,
    Trails,
    argument,
    arguments,
    enclosing_statements,
    last_name,
    remembered,
)
from codemods.training.catalogue import names
from codemods.training.models.usage import is_layer
from codemods.training.roles import is_loss_call
from codemods.training.tensors.operations import (
    ARRAY_LIBRARIES,
    SINGLE_VIEWS,
    VIEWS,
    TensorTrails,
    calls_an_instance,
    is_dtype,
    layers_called,
    library_name,
    makes_array,
    operands_of,
    operation_of,
)

LOWERED_ONLY_NATIVELY = names("einsum tensordot multi_dot chain_matmul vecdot scaled_dot_product_attention")
"""apex did not lower these."""
WEIGHTED = names(
    "Linear LazyLinear Bilinear Conv1d Conv2d Conv3d ConvTranspose1d ConvTranspose2d ConvTranspose3d RNN GRU"
    " LSTM RNNCell GRUCell LSTMCell MultiheadAttention"
)
PRODUCTS = names("matmul mm bmm mv addmm addmv addr addbmm baddbmm linear conv1d conv2d conv3d")
_LOWERED = LOWERED_ONLY_NATIVELY | PRODUCTS | WEIGHTED | {"Sequential"}
_FLOAT32 = names(
    "sum prod cumsum cumprod softmax log_softmax softmin softplus exp expm1 log log2 log10 log1p pow norm"
    " rsqrt reciprocal logsumexp cdist dist normalize cosine_similarity layer_norm group_norm"
    " Softmax LogSoftmax LayerNorm GroupNorm CosineSimilarity"
)
QUERIES = names(
    "item tolist long int bool argmax argmin argsort eq ne gt lt ge le size dim numel len isnan isinf"
    " isfinite isinstance"
)
"""They turn a tensor into Python numbers, indices or truth values."""
NOT_FLOATS = QUERIES | names("byte range nonzero any all one_hot randint randperm multinomial")
_OWN_TYPE = NOT_FLOATS | names("float double half bfloat16")
_ONLY_ON_FLOATS = (_FLOAT32 - names("sum prod cumsum cumprod pow")) | names(
    "sigmoid tanh mean std var sqrt float relu gelu dropout interpolate"
)
_GIVE_TUPLES = names("RNN GRU LSTM LSTMCell MultiheadAttention AdaptiveLogSoftmaxWithLoss")
_UNDECIDED_LAYERS = names("Identity Flatten Module ModuleList ModuleDict DataParallel")


def has_float_literal(nodes: Iterable[ast.AST]) -> bool:
    return any(isinstance(getattr(node, "value", None), float) for node in nodes)


def is_lowered(program: Program, node: ast.AST) -> bool:
    """Whether autocast runs the operation in float16. Making a layer is none: its weights stay float32."""
    if operation_of(program, node) not in _LOWERED:
        return False
    return not program.callee_name(node).startswith(ARRAY_LIBRARIES) and not is_layer(program, node)


def is_float32_under_autocast(program: Program, node: ast.AST) -> bool:
    is_loss = isinstance(node, ast.Call) and is_loss_call(program, node)
    return is_loss or operation_of(program, node) in _FLOAT32


def has_autocast_off(node: ast.AST) -> bool:
    """Whether the node stands in a block of `autocast(enabled=False)`."""
    return any(_autocasts_around(node))


def has_autocast_on(node: ast.AST) -> bool:
    """Whether the innermost `autocast` block around the node, if there is one, is not disabled."""
    return not next(_autocasts_around(node), True)


def _autocasts_around(node: ast.AST) -> Iterator[bool]:
    """For each `autocast` block around the node, from the inside, whether it is disabled."""
    managers = (item.context_expr for s in enclosing_statements(node) for item in getattr(s, "items", ()))
    autocasts = (call for call in managers if isinstance(call, ast.Call) and last_name(call) == "autocast")
    return (getattr(argument(call, None, "enabled"), "value", None) is False for call in autocasts)


def first_operand(operations: Collection[str], lead: Lead) -> Iterable[Lead]:
    """The first operand, if the lead is at a call of one of the operations. For `Trails.ends`."""
    is_through = isinstance(lead.node, ast.Call) and last_name(lead.node) in operations
    return map(lead.operand, operands_of(lead.node)[:1]) if is_through else ()


def dtype_sources(
    trails: Trails, *values: ast.expr, is_final: Callable[[ast.AST], bool] = lambda _: False
) -> list[Lead]:
    """The operations and unknown values that the values may take their type from.

    The operands of an `is_final` node are not looked at.
    """
    return trails.ends_of_all(
        list(map(Lead, values)),
        lambda lead: () if is_final(lead.node) else _dtype_operands(trails.program, lead),
    )


def _dtype_operands(program: Program, lead: Lead) -> list[Lead]:
    return [
        Lead(operand.node, operand.path, lead.calls, operand.selecting)
        for operand in _operands_deciding_dtype(program, lead.node)
    ]


@remembered
def _operands_deciding_dtype(program: Program, node: ast.AST) -> list[Lead]:
    """The operands whose type the result may have. Empty if the operation has a type of its own."""
    name, given = operation_of(program, node), operands_of(node)
    if is_lowered(program, node) or is_float32_under_autocast(program, node) or name in _OWN_TYPE:
        return []
    if isinstance(node, ast.Call):
        if program.calls.links(node) or is_layer(program, node):
            return []
        if name == "type_as":
            given = given[1:]
        elif types := [value for value in arguments(node) if is_dtype(program, value)]:
            given = [t.value for t in types if isinstance(t, ast.Attribute) and t.attr == "dtype"]
        elif name in ("cat", "stack") and node.args:
            return [Lead(node).item_of(node.args[0], EACH)]
        elif name in VIEWS or name == "to" or name.startswith(("masked_fill", "new_")):
            given = given[:1]
    return list(map(Lead, given))


class IsFloatTensor(Evaluator[bool]):
    """Tells whether `.float()` suits a value: it is surely a tensor, and holds no indices."""

    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self.trails = TensorTrails(program)

    def _unknown(self, lead: Lead) -> bool:
        return False

    def _evaluate(self, lead: Lead) -> bool:
        ends = self.trails.ends(lead, self._viewed)
        return bool(ends) and all(map(self._makes_floats, ends))

    def _viewed(self, lead: Lead) -> list[Lead]:
        name = operation_of(self.program, lead.node)
        is_view = name in SINGLE_VIEWS or name in ("masked_fill", "clamp")
        return _dtype_operands(self.program, lead) if is_view else []

    def _makes_floats(self, lead: Lead) -> bool:
        program, node = self.program, lead.node
        name, operands = operation_of(program, node), list(map(lead.operand, operands_of(node)))
        if any(isinstance(key, str) for key in lead.path):
            return False
        if not isinstance(node, ast.Call):
            return isinstance(node, ast.BinOp) and any(map(self.of, operands))
        if layers := layers_called(program, node):
            return all(self._layer_gives_floats(layer, lead) for layer in layers)
        callee = program.callee_name(node)
        if not (callee.startswith("torch.") if callee else isinstance(node.func, ast.Attribute)):
            return False
        if not callee and self._is_array(lead.operand(getattr(node.func, "value", node))):
            return False
        if name in ("sum", "abs", "pow"):
            return any(map(self.of, operands[:1]))
        return name in _ONLY_ON_FLOATS or is_lowered(program, node) or is_loss_call(program, node)

    def _is_array(self, lead: Lead) -> bool:
        """Whether it may be computed from a NumPy array that stays one. Arrays have `mean` and `std` too."""

        def operands(inner: Lead) -> Iterable[Lead]:
            node = inner.node
            is_method = isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)
            if makes_array(self.program, node) or self.program.callee_name(node):
                return ()
            if is_method and not calls_an_instance(self.program, node):
                return map(inner.operand, operands_of(node)[:1])
            return map(inner.operand, operands_of(node)) if isinstance(node, ast.BinOp) else ()

        return any(makes_array(self.program, end.node) for end in self.trails.ends(lead, operands))

    def _layer_gives_floats(self, layer: ast.Call, lead: Lead) -> bool:
        name = library_name(self.program, layer)
        if name in _GIVE_TUPLES:
            return lead.path[:1] == (0,)
        if name != "Sequential":
            return name not in _UNDECIDED_LAYERS and not argument(layer, None, "return_indices")
        if not layer.args:
            return False
        last = layer.args[-1]
        start = Lead(last).item_of(last.value, -1) if isinstance(last, ast.Starred) else Lead(last)
        made = [end.node for end in self.trails.ends(start) if getattr(end.node, "elts", None) != []]
        return bool(made) and all(
            isinstance(inner, ast.Call)
            and self.program.callee_name(inner).startswith("torch.nn.")
            and last_name(inner) != "Sequential"
            and self._layer_gives_floats(inner, lead)
            for inner in made
        )
