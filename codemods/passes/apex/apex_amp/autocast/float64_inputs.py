"""Casts float64 inputs to float32. apex cast them for the model; autocast leaves them alone."""

import ast
from collections.abc import Iterator
from functools import partial

from codemods.findings import CannotFix, place
from codemods.operations import Surround
from codemods.passes.apex.apex_amp.autocast.dtypes import PRODUCTS, WEIGHTED, first_operand
from codemods.passes.apex.apex_amp.autocast.numpy_dtypes import Dtype, NumpyDtypes
from codemods.passes.apex.apex_amp.autocast.regions import RegionFinder
from codemods.passes.apex.apex_amp.groups import INITIALIZE, Group
from codemods.passes.apex.apex_amp.options import levels_of
from codemods.passes.apex.suffixes import as_float32
from codemods.queries import (
    EACH,
    Imported,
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
    is_in_constructor,
    is_main_guard,
    last_name,
    nodes_in,
    position,
    receiver,
    scope_of,
)
from codemods.training.catalogue import names
from codemods.training.roles import objects_of
from codemods.training.tensors.operations import (
    VIEWS,
    TensorTrails,
    layers_called,
    library_name,
    operands_of,
    operation_of,
)

_WORDS = (b"numpy", b"pandas", b"sklearn", b"scipy", b"double", b"Double", b"float64")
_NEEDS_WEIGHTS_TYPE = WEIGHTED | names("BatchNorm1d BatchNorm2d BatchNorm3d LayerNorm GroupNorm")


class Float64Inputs:
    """The float64 tensors that meet a group's models or their weights."""

    def __init__(self, program: Program, group: Group) -> None:
        self._program = program
        self._calls = group.calls(INITIALIZE)
        given = filter(None, (argument(call, 0, "models") for call in self._calls))
        models = objects_of(program.values, (leaf for node in given for leaf in flattened(node)))
        self._finder = RegionFinder(program, models)
        homes = {file_of(cls) for model in models for cls in program.classes.instance_lineage(model)}
        imported = Imported(program, group.files).followed
        near = (file for file in imported if not program.index.is_in_large_package(file.path))
        self._files = {*near, *homes, *group.files}
        attributes = (node for file in self._files for nodes in file.attributes.values() for node in nodes)
        self._fields = {node.attr for node in attributes if not call_of(node)}
        self._casts_everywhere = not levels_of(program, group).casts_only_the_model
        self._dtypes = NumpyDtypes(program, self._is_model_call)
        self.notes: list[str] = []

    def convert(self) -> list[Surround]:
        """The casts to float32. Raises CannotFix for a float64 input that cannot be cast."""
        if not any(word in file.data for file in self._files for word in _WORDS):
            return []
        values: list[ast.expr] = []
        for node in nodes_in(self._files, ast.Call, ast.BinOp):
            if self._is_model_call(node):
                values += self._inputs_to_cast(node)
            elif self._mixes_with_weights(node):
                values += self._operands_to_cast(node)
        return list(map(as_float32, sorted(dict.fromkeys(values), key=position)))

    def _is_model_call(self, node: ast.AST) -> bool:
        # Most calls are of methods, and tracing them all would be slow.
        callee = receiver(node, "forward") or getattr(node, "func", None)
        is_method = isinstance(callee, ast.Attribute) and callee.attr not in self._fields
        return not is_method and self._finder.is_model_call(node)

    def _mixes_with_weights(self, node: ast.AST) -> bool:
        # O1 cast the operands of any layer. O2 cast the model's buffers along with its weights.
        if not (self._casts_everywhere or class_of_method(scope_of(node))):
            return False
        name = operation_of(self._program, node)
        if name in PRODUCTS:
            return set(map(self._dtypes.may_be_double, operands_of(node)[:2])) == {True, False}
        return name in _NEEDS_WEIGHTS_TYPE or name == "Sequential"

    def _inputs_to_cast(self, call: ast.Call) -> Iterator[ast.expr]:
        for given in arguments(call):
            value = given.value if isinstance(given, ast.Starred) else given
            is_unpacked = value is not given or any(k.arg is None and k.value is given for k in call.keywords)
            dtypes = set() if is_unpacked else self._dtypes.of(given)
            if dtypes >= {Dtype.DOUBLE, Dtype.INTEGER}:
                raise _refusal(given)
            is_floats = Dtype.FLOATS in dtypes and dtypes.isdisjoint((Dtype.INTEGER, Dtype.ARRAY))
            if Dtype.DOUBLE in dtypes or is_floats:
                yield given
            elif dtypes & {Dtype.ARRAY, Dtype.FLOATS}:
                yield from self._cast_or_note(call, given)
            elif self._dtypes.may_be_double(items := Lead(call).item_of(value, EACH)):
                # Tensors in a container are cast where they are made.
                if not (made := self._dtypes.double_tensors_behind(items)):
                    raise _refusal(given)
                yield from made

    def _cast_or_note(self, call: ast.Call, given: ast.expr) -> Iterator[ast.expr]:
        """Yields an input of unknown type if it surely holds floats, and otherwise adds a note."""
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
            return library_name(program, first) in _NEEDS_WEIGHTS_TYPE
        trails = TensorTrails(program, is_end=lambda node: isinstance(node, ast.arg))
        for link in program.calls.links(call):
            for use in () if link.function in inside else calls_in(link.function):
                if use.args and (layers_called(program, use) or program.calls.links(use)):
                    ends = trails.ends(Lead(use.args[0]), partial(first_operand, VIEWS))
                    is_given = any(end.node is link.parameter_for(given) for end in ends)
                    if is_given and self._goes_into_a_layer(use, use.args[0], (*inside, link.function)):
                        return True
        return False

    def _operands_to_cast(self, node: ast.AST) -> Iterator[ast.expr]:
        is_layer = layers_called(self._program, node)
        operands = getattr(node, "args", [])[:1] if is_layer else operands_of(node)[:2]
        for given in filter(self._dtypes.may_be_double, operands):
            made = self._dtypes.double_tensors_behind(Lead(given))
            if made and all(map(is_in_constructor, made)):
                yield from made  # a buffer is best cast once, where it is made
            elif made or is_layer:
                yield given


def _refusal(given: ast.expr) -> CannotFix:
    return CannotFix(
        f"`{code_of(given)}` at {place(given)} may hold float64, which apex cast for the model and "
        "autocast does not; make it float32 first"
    )
