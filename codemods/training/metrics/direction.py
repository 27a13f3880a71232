"""Tells whether a number falls or rises as the model improves."""

import ast
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import Enum

from codemods.analysis.local.containers import items_of
from codemods.analysis.local.definitions import EACH, Path, additions, assigned_value, reaching
from codemods.analysis.local.scopes import scope_of
from codemods.analysis.local.syntax import (
    argument,
    attribute_on,
    call_of,
    dotted,
    is_load,
    is_none,
    last_name,
    receiver,
    variables_in,
)
from codemods.analysis.memory import remembered
from codemods.analysis.program import Program
from codemods.analysis.project.records import Origin
from codemods.analysis.values.dicts import initial_entries
from codemods.analysis.values.trails import Evaluator, Lead
from codemods.source.file import SourceFile, file_of, parent
from codemods.training import catalogue
from codemods.training.roles import is_loss_call

_REDUCES = frozenset({"item", "mean", "sum", "average", "nanmean", "fmean", "compute", "norm"})
_KEEPS_ORDER = _REDUCES | {
    *("float", "double", "int", "long", "cpu", "detach", "numpy", "to", "type", "tolist", "round", "sqrt"),
    *("stack", "cat", "tensor", "array", "view", "reshape", "div", "mul", "mul_", "div_", "clone"),
    *("squeeze", "flatten", "contiguous", "astype"),
}
_SPREADS = frozenset({"std", "var", "max", "min", "amax", "amin", "median"})
_KEEPS_SHAPE = frozenset({"abs", "log", "log10", "exp", "clamp", "clip", "pow", "square", "nan_to_num"})
METER_READINGS = frozenset({"avg", "average", "mean", "global_avg"})
_ANY_AXES = 8
"""The axes of a tensor of unknown shape: more than any code takes away one by one."""
_UNREDUCED: dict[str | None, tuple[object, ...]] = {
    "reduction": ("none",),
    "reduce": (False,),
    "average": (None, "none"),
    "multioutput": ("raw_values",),
}
_MAKES_ARRAYS = frozenset({"zeros", "ones", "full", "empty", "arange", "linspace", "bincount"})


class Direction(Enum):
    FALLS = "min"
    RISES = "max"


@dataclass(frozen=True)
class _Reading:
    direction: Direction | None
    """None for an array that only lends its shape, such as weights or a total's first zeros."""
    axes: int = 0
    """0 for one number, and more for a value per sample, per output or per batch."""

    def reversed(self) -> "_Reading":
        opposites = {Direction.FALLS: Direction.RISES, Direction.RISES: Direction.FALLS, None: None}
        return replace(self, direction=opposites[self.direction])


_ERRORS = _Reading(Direction.FALLS, _ANY_AXES)


def direction_of(program: Program, node: ast.AST, path: Path = ()) -> Direction | None:
    """None unless the value is one number, and all its sources agree."""
    found = _Readings(program).of(Lead(node, path)) - {_Reading(None)}
    only = found.pop() if len(found) == 1 else None
    return only.direction if only and not only.axes else None


def may_be_several(program: Program, node: ast.AST, path: Path = ()) -> bool:
    """Whether some source shows it to be more than one number."""
    return any(reading.axes for reading in _Readings(program).of(Lead(node, path)))


def _with_axes(readings: set[_Reading], axes: int) -> set[_Reading]:
    return {replace(reading, axes=axes) for reading in readings}


def _shifted(readings: set[_Reading], axes: int) -> set[_Reading]:
    return {replace(reading, axes=max(0, reading.axes + axes)) for reading in readings}


class _Readings(Evaluator[set[_Reading]]):
    """What each source of a value tells about it. A source that tells nothing adds no reading."""

    def _unknown(self, lead: Lead) -> set[_Reading]:
        return set()

    def _all(self, leads: Iterable[Lead]) -> set[_Reading]:
        return {found for lead in leads for found in self.of(lead)}

    def _evaluate(self, lead: Lead) -> set[_Reading]:
        match node := lead.node:
            case ast.arg() if not lead.caller:
                return set()
            case ast.expr() if isinstance(change := parent(node), ast.AugAssign) and node is change.target:
                earlier = self._all(self.trails.sources(lead))
                return self._combined(change.op, earlier, self.of(lead.at(change.value)), [change.value])
            case ast.Name() | ast.Attribute() if is_load(node):
                return self._variable(lead, node)
            case ast.Subscript(value=base, slice=ast.Slice() | ast.Tuple()) if is_load(node):
                return self.of(lead.item_of(base, EACH))
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return {found.reversed() for found in self.of(lead.at(operand))}
            case ast.BinOp():
                return self._arithmetic(lead, node)
            case ast.Compare(left=left, ops=[ast.Eq() | ast.NotEq() as comparison], comparators=[right]):
                return self._agreement(left, right, isinstance(comparison, ast.Eq))
            case ast.Call():
                return self._call(lead, node)
            case ast.DictComp(value=value):
                return self.of(lead.picked(value))
        items = _shifted(self._all(map(lead.at, items_of(node, EACH))), 1) if not lead.path else set()
        return items | self._all(self.trails.sources(lead))

    def _agreement(self, one: ast.expr, other: ast.expr, is_equal: bool) -> set[_Reading]:
        """Predictions against labels. A comparison with a constant is a mask."""
        for side in (one, other):
            is_fixed = self.program.values.constant(side) or isinstance(side, ast.UnaryOp)
            is_metric = any(reading.direction and not reading.axes for reading in self.of(side))
            if is_fixed or is_metric or re.search("pad|ignore|eos", last_name(side), re.IGNORECASE):
                return set()
        return {_Reading(Direction.RISES if is_equal else Direction.FALLS, _ANY_AXES)}

    def _variable(self, lead: Lead, node: ast.Name | ast.Attribute) -> set[_Reading]:
        """The readings of what the variable is bound to, and of what a meter or a list in it is fed."""
        is_local = isinstance(node, ast.Name) or reaching(node, dotted(node) or "_._").binders
        found = self._all(self.trails.sources(lead)) if is_local else set()
        found |= self._all(map(lead.picked, additions(node, "update", "add")))
        listed = self._all(map(lead.picked, additions(node, "append")))
        listed |= _shifted(self._all(map(lead.picked, additions(node, "extend"))), -1)
        found |= listed if lead.path else _shifted(listed, 1)
        for item in _items_under(node, lead.path[0]) if lead.path else ():
            if isinstance(store := parent(item), ast.Assign | ast.AugAssign) and not is_load(item):
                found |= self.of(lead.picked(store.value))
            elif (call := call_of(attribute_on(item))) and last_name(call) == "append" and call.args:
                found |= _shifted(self.of(lead.picked(call.args[0], 2)), not lead.path[1:])
        if isinstance(node, ast.Name) or found:
            return found
        if node.attr == "loss":
            return {_Reading(Direction.FALLS)}  # the convention of transformers' model outputs
        if node.attr in METER_READINGS | {"data"}:
            return self.of(lead.at(node.value))
        return self._all(source for source in self.trails.sources(lead) if source.node is not node.value)

    def _arithmetic(self, lead: Lead, node: ast.BinOp) -> set[_Reading]:
        if isinstance(node.op, ast.Pow):
            return {_ERRORS} if _is_difference(node.left) else self.of(lead.operand(node.left))
        left, right = self.of(lead.operand(node.left)), self.of(lead.operand(node.right))
        return self._combined(node.op, left, right, [node.left, node.right])

    def _combined(
        self, operator: ast.operator, left: set[_Reading], right: set[_Reading], operands: list[ast.expr]
    ) -> set[_Reading]:
        if isinstance(operator, ast.Add):
            return left | right
        if isinstance(operator, ast.Sub):
            return left | {found.reversed() for found in right}
        if not isinstance(operator, ast.Mult | ast.Div):
            return set()
        readings = left | right if isinstance(operator, ast.Mult) else left
        if readings and isinstance(operator, ast.Div):
            readings = readings | {_Reading(None, found.axes) for found in right if found.axes}
        for operand in operands if readings else ():
            signs = set(map(_is_negative_number, self.program.values.origins(operand)))
            if True in signs:
                readings = {found.reversed() for found in readings} | (readings if False in signs else set())
        return readings

    def _call(self, lead: Lead, call: ast.Call) -> set[_Reading]:
        program, name, path = self.program, last_name(call), lead.path
        if is_loss_call(program, call):
            makers = [
                call,
                *(origin for origin in program.values.callees(call) if isinstance(origin, ast.Call)),
            ]
            return {_ERRORS if any(map(self._may_not_reduce, makers)) else _Reading(Direction.FALLS)}
        if direction := self._library_metric(call):
            makers = [call, *(o for o in program.values.callees(call) if isinstance(o, ast.Call))]
            return {_Reading(direction, int(any(map(self._may_not_reduce, makers))))}
        if self._is_trained_on(call, path):
            return {_Reading(Direction.FALLS)}
        if name == "dict" or any(not link.constructs for link in program.calls.links(call)):
            return self._all(self.trails.sources(lead))
        is_function = program.callee_name(call) != "" or not isinstance(call.func, ast.Attribute)
        subject = next(iter(call.args), None) if is_function else receiver(call, name)
        if subject is None:
            return set()
        if name in ("eq", "ne") and call.args:
            return self._agreement(subject, call.args[-1], name == "eq")
        if name in ("abs", "pow", "square", "norm") and _is_difference(subject):
            return self._reduced(call, {_ERRORS}, is_function) if name == "norm" else {_ERRORS}
        if is_function and not path and _makes_array(call):
            return {_Reading(None, 1)} | self.of(lead.at(subject))
        found = self.of(lead.at(subject)) if name in _KEEPS_ORDER else set()
        if name in _SPREADS | _KEEPS_SHAPE and not isinstance(call.func, ast.Name):
            shapes = {_Reading(None, reading.axes) for reading in self.of(lead.at(subject))}
            return self._reduced(call, shapes, is_function) if name in _SPREADS else shapes
        if isinstance(call.func, ast.Name) and name in ("int", "float"):
            return _with_axes(found, 0)
        if name in _REDUCES:
            return self._reduced(call, found, is_function)
        shape = list(map(ast.unparse, call.args[is_function:]))
        is_flat = (name, shape) in (("flatten", []), ("view", ["-1"]), ("reshape", ["-1"]))
        return {replace(reading, axes=min(reading.axes, 1)) for reading in found} if is_flat else found

    def _reduced(self, call: ast.Call, found: set[_Reading], is_function: bool) -> set[_Reading]:
        if isinstance(call.func, ast.Name) and call.func.id == "sum":
            # Python's own adds up along the first axis only, which is all that `predicted == labels` has.
            matches = {_Reading(Direction.RISES, _ANY_AXES)}
            return _with_axes(found, 0) if found == matches else _shifted(found, -1)
        index = is_function + (last_name(call) == "norm")
        axis = argument(call, index, "dim") or argument(call, None, "axis")
        return _shifted(found, -1) if axis and not is_none(axis) else _with_axes(found, 0)

    def _may_not_reduce(self, call: ast.Call) -> bool:
        """Whether a loss or a metric may be asked for a value per sample, per class or per output."""
        options = [(given.arg, given.value) for given in call.keywords]
        for unpacked in [value for keyword, value in options if keyword is None]:
            options += (initial_entries(self.program, unpacked) or {}).items()
        return any(
            isinstance(origin, ast.Constant) and origin.value in _UNREDUCED[keyword]
            for keyword, value in options
            if keyword in _UNREDUCED
            for origin in self.program.values.origins(value)
        )

    def _library_metric(self, call: ast.Call) -> Direction | None:
        made = (self.program.callee_name(origin) for origin in self.program.values.callees(call))
        name = self.program.callee_name(call) or next(made, "")
        if not name.startswith(catalogue.METRIC_MODULES):
            return None
        ending = name.rpartition(".")[2].lower()
        if any(word in ending for word in catalogue.FALLING_METRICS):
            return Direction.FALLS
        return Direction.RISES if any(word in ending for word in catalogue.RISING_METRICS) else None

    def _is_trained_on(self, call: ast.Call, path: Path) -> bool:
        """Whether training minimises the result of this very callable: an unknown criterion, say."""
        if isinstance(call.func, ast.Attribute) and call.func.attr in _KEEPS_ORDER:
            return False
        # A model may return its loss when given labels, and predictions otherwise.
        minimised = _minimised_in(self.program, file_of(call))
        return any((callee, _shape(call), path) in minimised for callee in self.program.values.callees(call))


@remembered
def _minimised_in(program: Program, file: SourceFile) -> set[tuple[Origin, object, Path]]:
    """Each callable behind a `backward()`, with how it is called and where the loss is in its result."""
    found: set[tuple[Origin, object, Path]] = set()
    for method in file.attributes.get("backward", ()):
        loss = method.value
        if isinstance(loss, ast.Call) and receiver(loss, "scale") and loss.args:
            loss = loss.args[0]
        named = (
            assigned_value(binder) or (loss, ()) for binder in reaching(loss, dotted(loss) or "_").binders
        )
        for value, where in ((loss, ()), *named):
            if isinstance(value, ast.Call):
                found.update((callee, _shape(value), where) for callee in program.values.objects(value.func))
    return found


def _is_negative_number(node: object) -> bool:
    return (
        isinstance(node, ast.UnaryOp)
        and isinstance(node.op, ast.USub)
        and isinstance(node.operand, ast.Constant)
    )


def _makes_array(call: ast.Call) -> bool:
    first = call.args[0]
    if last_name(call) in ("tensor", "array"):
        items = first.elts if isinstance(first, ast.List | ast.Tuple) else []
        return len(items) > 1 and all(isinstance(item, ast.Constant) for item in items)
    return last_name(call) in _MAKES_ARRAYS and ast.unparse(first) not in ("1", "()", "[]", "(1,)", "[1]")


def _shape(call: ast.Call) -> tuple[int, frozenset[str | None]]:
    return len(call.args), frozenset(given.arg for given in call.keywords)


def _is_difference(node: ast.expr) -> bool:
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub)


def _items_under(container: ast.Name | ast.Attribute, key: object) -> list[ast.Subscript]:
    """Each `container[key]` in the same scope."""
    items = (parent(node) for node in variables_in(scope_of(container)) if dotted(node) == dotted(container))
    return [i for i in items if isinstance(i, ast.Subscript) and getattr(i.slice, "value", None) == key]
