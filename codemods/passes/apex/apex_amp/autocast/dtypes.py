"""What type an operation gives its result under autocast."""

import ast
from collections.abc import Iterable

from codemods.passes.apex.apex_amp.autocast.trails import TensorTrails
from codemods.queries import External, Lead, Program, arguments, last_name, may_be_module, remembered
from codemods.training.catalogue import names
from codemods.training.roles import is_loss_call

LOWERED_ONLY_NATIVELY = names("einsum tensordot multi_dot chain_matmul vecdot scaled_dot_product_attention")
"""apex did not lower these."""
ARRAY_LIBRARIES = ("numpy.", "scipy.", "pandas.")
WEIGHTED = names(
    "Linear LazyLinear Bilinear Conv1d Conv2d Conv3d ConvTranspose1d ConvTranspose2d ConvTranspose3d RNN GRU"
    " LSTM RNNCell GRUCell LSTMCell MultiheadAttention"
)
PRODUCTS = names("matmul mm bmm mv addmm addmv addr addbmm baddbmm linear conv1d conv2d conv3d")
_FLOAT32 = names(
    "sum prod cumsum cumprod softmax log_softmax softmin softplus exp expm1 log log2 log10 log1p pow norm"
    " rsqrt reciprocal logsumexp cdist dist normalize cosine_similarity layer_norm group_norm"
    " Softmax LogSoftmax LayerNorm GroupNorm CosineSimilarity"
)
NOT_FLOATS = names(
    "item tolist long int bool byte argmax argmin argsort eq ne gt lt ge le size dim numel len range nonzero"
    " isnan isinf isfinite isinstance any all one_hot randint randperm multinomial"
)
_OWN_TYPE = names("float double half bfloat16")
VIEWS = names(
    "view reshape squeeze unsqueeze flatten permute transpose t contiguous detach clone cpu cuda expand"
    " expand_as view_as repeat narrow chunk split unbind flip roll index_select gather cat stack"
)
_ONLY_ON_FLOATS = (_FLOAT32 - names("sum prod cumsum cumprod pow")) | names(
    "sigmoid tanh mean std var sqrt float relu gelu dropout interpolate"
)
_GIVE_TUPLES = names("RNN GRU LSTM LSTMCell MultiheadAttention AdaptiveLogSoftmaxWithLoss")
_UNDECIDED_LAYERS = names("Identity Flatten Module ModuleList ModuleDict DataParallel")


def layers_called(program: Program, call: ast.Call) -> list[ast.Call]:
    """The calls that made the layer, if it is always one of torch's."""
    callees = program.values.callees(call)
    made = [c for c in callees if isinstance(c, ast.Call) and program.callee_name(c).startswith("torch.nn.")]
    return made if len(made) == len(callees) else []


@remembered
def operation_of(program: Program, node: ast.AST) -> str:
    """`matmul`, `Linear` or `view`; nothing for the project's own code."""
    if isinstance(node, ast.BinOp):
        return {ast.MatMult: "matmul", ast.Pow: "pow"}.get(type(node.op), "")
    if not isinstance(node, ast.Call) or program.calls.links(node):
        return ""
    if layers := layers_called(program, node):
        return program.callee_name(layers[0]).rpartition(".")[2]
    return program.callee_name(node).rpartition(".")[2] or last_name(node)


def tensors_given(node: ast.AST) -> list[ast.expr]:
    """The operands of an operator, a function or a method, with the items of a list among them."""
    if isinstance(node, ast.BinOp):
        return [node.left, node.right]
    if not isinstance(node, ast.Call):
        return [node.operand] if isinstance(node, ast.UnaryOp) else []
    is_method = isinstance(node.func, ast.Attribute) and not may_be_module(node.func.value)
    given = [getattr(node.func, "value", node), *arguments(node)] if is_method else arguments(node)
    return [item for value in given for item in getattr(value, "elts", [value])]


def is_lowered(program: Program, node: ast.AST) -> bool:
    name = operation_of(program, node)
    if program.callee_name(node).startswith(ARRAY_LIBRARIES):
        return False
    return name in LOWERED_ONLY_NATIVELY | PRODUCTS | WEIGHTED or name == "Sequential"


def is_float32_under_autocast(program: Program, node: ast.AST) -> bool:
    is_loss = isinstance(node, ast.Call) and is_loss_call(program, node)
    return is_loss or operation_of(program, node) in _FLOAT32


def type_givers(program: Program, lead: Lead) -> Iterable[Lead]:
    """The operands whose type the result may have. None, if the operation has a type of its own."""
    node, name = lead.node, operation_of(program, lead.node)
    if (
        is_lowered(program, node)
        or is_float32_under_autocast(program, node)
        or name in NOT_FLOATS | _OWN_TYPE
    ):
        return ()
    given = tensors_given(node)
    if isinstance(node, ast.Call):
        if program.calls.links(node):
            return ()
        if name == "type_as":
            return map(lead.operand, given[1:])
        types = [value for value in arguments(node) if is_dtype(program, value)]
        if types:
            return [
                lead.operand(t.value) for t in types if isinstance(t, ast.Attribute) and t.attr == "dtype"
            ]
        if name in ("cat", "stack") and node.args:
            return [lead.operand(node).item_of(node.args[0], ...)]
        if name in VIEWS or name == "to" or name.startswith(("masked_fill", "new_")):
            given = given[:1]
    return map(lead.operand, given)


@remembered
def is_dtype(program: Program, node: ast.expr) -> bool:
    held = program.values.objects(node) if isinstance(node, ast.Name | ast.Attribute) else ()
    spellings = (origin.name.lower() for origin in held if isinstance(origin, External))
    kinds = ("float", "double", "half", "int", "long", "bool", "byte")
    return "dtype" in last_name(node) or any(kind in name for name in spellings for kind in kinds)


class Floats:
    """Tells whether `.float()` suits a value: it is surely a tensor, and no index."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._trails = TensorTrails(program)
        self._known: dict[Lead, bool] = {}

    def includes(self, node: ast.AST) -> bool:
        return self._includes(Lead(node))

    def _includes(self, lead: Lead) -> bool:
        if lead not in self._known:
            self._known[lead] = False  # a value that is made from itself shows nothing
            ends = self._trails.ends(lead, self._viewed)
            self._known[lead] = bool(ends) and all(map(self._makes_floats, ends))
        return self._known[lead]

    def _viewed(self, lead: Lead) -> Iterable[Lead]:
        name = operation_of(self._program, lead.node)
        is_view = name in VIEWS - {"chunk", "split", "unbind"} or name in ("masked_fill", "clamp")
        return type_givers(self._program, lead) if is_view else ()

    def _makes_floats(self, lead: Lead) -> bool:
        program, node = self._program, lead.node
        name = operation_of(program, node)
        if any(isinstance(key, str) for key in lead.path):
            return False
        if isinstance(node, ast.BinOp):
            return any(self._includes(lead.operand(side)) for side in (node.left, node.right))
        if not isinstance(node, ast.Call):
            return False
        if layers := layers_called(program, node):
            return all(self._layer_gives_floats(layer, lead) for layer in layers)
        is_torch = program.callee_name(node).startswith("torch.")
        if not is_torch and (program.callee_name(node) or not isinstance(node.func, ast.Attribute)):
            return False
        if name in ("sum", "abs", "pow"):
            return any(self._includes(lead.operand(given)) for given in tensors_given(node)[:1])
        return name in _ONLY_ON_FLOATS or is_lowered(program, node) or is_loss_call(program, node)

    def _layer_gives_floats(self, layer: ast.Call, lead: Lead) -> bool:
        name = self._program.callee_name(layer).rpartition(".")[2]
        if name in _GIVE_TUPLES:
            return lead.path[:1] == (0,)
        if name != "Sequential":
            is_plain = not any(keyword.arg == "return_indices" for keyword in layer.keywords)
            return is_plain and name not in _UNDECIDED_LAYERS
        if not layer.args:
            return False
        last = layer.args[-1]
        start = Lead(last).item_of(last.value, -1) if isinstance(last, ast.Starred) else Lead(last)
        made = [end.node for end in self._trails.ends(start) if getattr(end.node, "elts", None) != []]
        return bool(made) and all(
            isinstance(inner, ast.Call)
            and self._program.callee_name(inner).startswith("torch.nn.")
            and last_name(inner) != "Sequential"
            and self._layer_gives_floats(inner, lead)
            for inner in made
        )
