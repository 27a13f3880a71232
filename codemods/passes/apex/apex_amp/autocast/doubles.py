"""float64 tensors, which NumPy makes by default. apex cast them for the model; autocast leaves them alone."""

import ast
from collections.abc import Iterable, Iterator
from enum import Enum

from codemods.findings import CannotFix, place
from codemods.operations import Surround
from codemods.passes.apex.apex_amp.autocast.dtypes import (
    ARRAY_LIBRARIES,
    NOT_FLOATS,
    PRODUCTS,
    VIEWS,
    WEIGHTED,
    is_dtype,
    layers_called,
    operation_of,
    tensors_given,
)
from codemods.passes.apex.apex_amp.autocast.outputs import as_float32
from codemods.passes.apex.apex_amp.autocast.trails import TensorTrails
from codemods.passes.apex.apex_amp.groups import INITIALIZE, Group
from codemods.passes.apex.apex_amp.options import levels_of
from codemods.queries import (
    Lead,
    Program,
    argument,
    arguments,
    call_of,
    calls_in,
    class_of_method,
    code_of,
    conditions_of,
    file_of,
    flattened,
    is_load,
    is_main_guard,
    last_name,
    position,
    receiver,
    scope_of,
)
from codemods.training.catalogue import names

_WORDS = (b"numpy", b"pandas", b"sklearn", b"scipy", b"double", b"Double", b"float64")
_TO_TENSOR = names("from_numpy as_tensor tensor asarray")
_MAKES_DOUBLES = names(
    "zeros ones empty eye identity linspace logspace loadtxt genfromtxt normal standard_normal uniform random"
    " rand randn random_sample multivariate_normal beta gamma exponential laplace lognormal"
)
_KEEPS_TYPE = VIEWS | names(
    "to copy array asarray ascontiguousarray concatenate vstack hstack column_stack expand_dims swapaxes tile"
    " abs clip clamp sin cos exp log log1p sqrt tanh mean std sum min max pin_memory requires_grad_"
    " nan_to_num fit_transform transform"
)
_NEEDS_WEIGHTS_TYPE = WEIGHTED | names("BatchNorm1d BatchNorm2d BatchNorm3d LayerNorm GroupNorm")


class _Kind(Enum):
    """In arithmetic, the first of them decides."""

    DOUBLE = "float64"
    FLOATS = "a tensor from an array of floats of unknown width"
    FRACTION = "what NumPy makes float64, unless it starts from float32"
    ARRAY = "an array of unknown type"
    SINGLE = "float32"
    INTEGER = "integer"
    OTHER = "a number, or unknown"


class Doubles:
    def __init__(self, program: Program, group: Group) -> None:
        self._program = program
        self._calls = group.calls(INITIALIZE)
        given = filter(None, (argument(call, 0, "models") for call in self._calls))
        self._models = {o for node in given for leaf in flattened(node) for o in program.values.objects(leaf)}
        homes = {file_of(cls) for model in self._models for cls in program.classes.behind(model)}
        near = (
            file
            for file in program.modules.with_imports(group.files)
            if not program.index.is_in_large_package(file.path)
        )
        self._files = sorted({*near, *homes, *group.files}, key=lambda file: file.path)
        attributes = (node for file in self._files for nodes in file.attributes.values() for node in nodes)
        self._fields = {node.attr for node in attributes if not is_load(node) or not call_of(node)}
        self._casts_everywhere = not levels_of(program, group).casts_only_the_model
        self._trails = TensorTrails(program, is_end=self._is_model_call)
        self._kinds: dict[Lead, set[_Kind]] = {}
        self.notes: list[str] = []

    def convert(self) -> list[Surround]:
        if not any(word in file.data for file in self._files for word in _WORDS):
            return []
        casts: dict[ast.expr, None] = {}
        for call in (call for file in self._files for call in file.nodes(ast.Call, ast.BinOp)):
            if isinstance(call, ast.Call) and self._is_model_call(call):
                casts |= dict.fromkeys(self._inputs(call))
            elif self._mixes_with_weights(call):
                casts |= dict.fromkeys(self._constants(call))
        return [as_float32(node) for node in sorted(casts, key=position)]

    def _is_model_call(self, node: ast.AST) -> bool:
        if not isinstance(node, ast.Call) or last_name(node) in _KEEPS_TYPE:
            return False
        callee = receiver(node, "forward") or node.func
        if isinstance(callee, ast.Attribute) and callee.attr not in self._fields:
            return False  # a method, as most are; tracing them all would be slow
        return not self._models.isdisjoint(self._program.values.objects(callee))

    def _mixes_with_weights(self, node: ast.AST) -> bool:
        """O1 cast the operands of any layer. O2 cast the model's buffers along with its weights."""
        if not (self._casts_everywhere or class_of_method(scope_of(node))):
            return False
        name = operation_of(self._program, node)
        if name in PRODUCTS:
            kinds = [_Kind.DOUBLE in self._kinds_of(Lead(given)) for given in tensors_given(node)[:2]]
            return any(kinds) and not all(kinds)
        return name in _NEEDS_WEIGHTS_TYPE or name == "Sequential"

    def _inputs(self, call: ast.Call) -> Iterator[ast.expr]:
        for given in arguments(call):
            packed = given.value if isinstance(given, ast.Starred) else given
            is_packed = packed is not given or any(k.arg is None and k.value is given for k in call.keywords)
            kinds = set() if is_packed else self._kinds_of(Lead(given))
            if _Kind.DOUBLE in kinds and _Kind.INTEGER in kinds:
                raise _refusal(given)
            if _Kind.DOUBLE in kinds or (
                _Kind.FLOATS in kinds and kinds.isdisjoint((_Kind.INTEGER, _Kind.ARRAY))
            ):
                yield given
            elif _Kind.ARRAY in kinds or _Kind.FLOATS in kinds:
                yield from self._doubtful(call, given)
            elif _Kind.DOUBLE in self._kinds_of(items := Lead(call).item_of(packed, ...)):
                yield from self._conversions(items, given)

    def _doubtful(self, call: ast.Call, given: ast.expr) -> Iterator[ast.expr]:
        if any(not is_main_guard(c.test) for initialize in self._calls for c in conditions_of(initialize)):
            return  # it also trains without apex, and so without its casts
        if self._goes_into_a_layer(call, given):
            yield given
        else:
            self.notes.append(
                f"If `{code_of(given)}` at {place(given)} is float64, cast it with `.float()`, as apex did."
            )

    def _goes_into_a_layer(self, call: ast.Call, given: ast.expr, inside: tuple[ast.AST, ...] = ()) -> bool:
        """Whether the model hands it to a layer that takes only floats."""
        program = self._program
        for layer in layers_called(program, call):
            first = layer.args[0] if last_name(layer) == "Sequential" and layer.args else layer
            return program.callee_name(first).rpartition(".")[2] in _NEEDS_WEIGHTS_TYPE
        for link in (link for link in program.calls.links(call) if link.function not in inside):
            for use in (node for node in calls_in(link.function) if node.args):
                if layers_called(program, use) or program.calls.links(use):
                    ends = TensorTrails(program, is_end=_is_parameter).ends(Lead(use.args[0]), self._viewed)
                    is_given = any(end.node is link.parameter_for(given) for end in ends)
                    if is_given and self._goes_into_a_layer(use, use.args[0], (*inside, link.function)):
                        return True
        return False

    def _viewed(self, lead: Lead) -> Iterable[Lead]:
        is_view = operation_of(self._program, lead.node) in VIEWS
        return map(lead.operand, tensors_given(lead.node)[:1]) if is_view else ()

    def _constants(self, node: ast.AST) -> Iterator[ast.expr]:
        is_layer = isinstance(node, ast.Call) and layers_called(self._program, node)
        for given in getattr(node, "args", [])[:1] if is_layer else tensors_given(node)[:2]:
            if _Kind.DOUBLE in self._kinds_of(Lead(given)) and (is_layer or self._is_tensor(given)):
                # A buffer is best cast once, where it is made.
                made = self._made_in_a_method(given)
                yield from made or [given]

    def _is_tensor(self, node: ast.expr) -> bool:
        return any(self._tensor_makers(Lead(node)))

    def _made_in_a_method(self, node: ast.expr) -> list[ast.expr]:
        made = list(self._tensor_makers(Lead(node)))
        return made if all(getattr(scope_of(m), "name", "") == "__init__" for m in made) else []

    def _conversions(self, lead: Lead, at: ast.expr) -> list[ast.expr]:
        """For tensors in a container, which are cast where they are made."""
        if made := list(self._tensor_makers(lead)):
            return made
        raise _refusal(at)

    def _tensor_makers(self, lead: Lead) -> Iterator[ast.expr]:
        def operands(at: Lead) -> Iterable[Lead]:
            is_arithmetic = isinstance(at.node, ast.BinOp)
            return map(at.operand, tensors_given(at.node)) if is_arithmetic else self._kept_from(at)

        for end in self._trails.ends(lead, operands):
            is_torch = self._program.callee_name(end.node).startswith("torch.") or receiver(
                end.node, "double"
            )
            if isinstance(end.node, ast.expr) and is_torch and _Kind.DOUBLE in self._kinds_made_by(end):
                yield end.node

    def _kept_from(self, lead: Lead) -> Iterable[Lead]:
        node, name = lead.node, operation_of(self._program, lead.node)
        if not isinstance(node, ast.Call) or any(is_dtype(self._program, a) for a in arguments(node)):
            return ()
        if name in ("fit_transform", "transform"):
            return map(lead.operand, node.args[:1])
        if name == "train_test_split" and isinstance(index := next(iter(lead.path), None), int):
            return map(lead.operand, node.args[index // 2 :][:1])
        if name.endswith(("cat", "stack", "concatenate")) and node.args:
            return [lead.operand(node).item_of(node.args[0], ...)]
        is_kept = name in _KEEPS_TYPE and name not in ("array", "asarray")
        return map(lead.operand, tensors_given(node)[:1]) if is_kept else ()

    def _kinds_of(self, lead: Lead) -> set[_Kind]:
        if lead not in self._kinds:
            self._kinds[lead] = set()
            ends = self._trails.ends(lead, self._kept_from)
            self._kinds[lead] = {kind for end in ends for kind in self._kinds_made_by(end)}
        return self._kinds[lead]

    def _kinds_made_by(self, lead: Lead) -> set[_Kind]:
        node = lead.node
        if isinstance(node, ast.BinOp):
            kinds = {kind for side in tensors_given(node) for kind in self._kinds_of(lead.operand(side))}
            widest = next((kind for kind in _Kind if kind in kinds), _Kind.OTHER)
            numbers = (getattr(side, "value", None) for side in tensors_given(node))
            is_fraction = isinstance(node.op, ast.Div) or any(isinstance(n, float) for n in numbers)
            return {_Kind.FRACTION if is_fraction and widest in (_Kind.ARRAY, _Kind.INTEGER) else widest}
        if not isinstance(node, ast.Call):
            return {_Kind.OTHER}
        name, full = operation_of(self._program, node), self._program.callee_name(node)
        types = [a for a in arguments(node) if is_dtype(self._program, a)]
        types += [k.value for k in node.keywords if k.arg == "dtype"] + (
            node.args if name == "astype" else []
        )
        if types or name in ("double", "DoubleTensor"):
            return {self._kind_named(types[0]) if types else _Kind.DOUBLE}
        if name in NOT_FLOATS or name == "integers":
            return {_Kind.INTEGER}
        if full.startswith("torch.") and name in _TO_TENSOR and node.args:
            kinds = self._kinds_of(lead.operand(node.args[0])) - {_Kind.OTHER}
            kinds = {_Kind.FLOATS if kind is _Kind.FRACTION else kind for kind in kinds}
            return kinds or {_Kind.ARRAY if name == "from_numpy" else _Kind.OTHER}
        return self._kinds_of_array(lead, node, name)

    def _kinds_of_array(self, lead: Lead, call: ast.Call, name: str) -> set[_Kind]:
        program = self._program
        owner = receiver(call, name)
        makers = [program.callee_name(o) for o in program.values.objects(owner)] if owner else []
        full = next(filter(None, (program.callee_name(call), *makers)), "")
        if full.startswith("numpy.") and name in _MAKES_DOUBLES:
            return {_Kind.DOUBLE}
        if full.startswith("sklearn.datasets.") and lead.path[:1] in ((0,), ("data",)):
            return {_Kind.DOUBLE}
        if full in ("numpy.array", "numpy.asarray") and call.args:
            items = self._kinds_of(lead.operand(call).item_of(call.args[0], ...)) - {_Kind.OTHER}
            has_floats = any(isinstance(getattr(n, "value", None), float) for n in ast.walk(call.args[0]))
            return items or {
                _Kind.DOUBLE if has_floats and isinstance(call.args[0], ast.List) else _Kind.ARRAY
            }
        return {_Kind.ARRAY if full.startswith(ARRAY_LIBRARIES) else _Kind.OTHER}

    def _kind_named(self, dtype: ast.expr) -> _Kind:
        name = self._program.values.external_name(dtype) or str(getattr(dtype, "value", ""))
        is_pythons = name in ("builtins.float", "numpy.float", "float")
        if is_pythons or name.lower().endswith(("float64", "double", "doubletensor")):
            return _Kind.DOUBLE
        if name.endswith(("float32", "torch.float", "FloatTensor")):
            return _Kind.SINGLE
        return _Kind.INTEGER if "int" in name or "long" in name.lower() else _Kind.OTHER


def _is_parameter(node: ast.AST) -> bool:
    return isinstance(node, ast.arg)


def _refusal(given: ast.expr) -> CannotFix:
    return CannotFix(
        f"`{code_of(given)}` at {place(given)} may hold float64, which apex cast for the model and "
        "autocast does not; make it float32 first"
    )
