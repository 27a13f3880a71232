"""What a project's own schedule does with its count: a LambdaLR's function, or a scheduler class."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from codemods.analysis.local.conditions import known_at
from codemods.analysis.local.definitions import reaching
from codemods.analysis.local.graphs import reachable
from codemods.analysis.local.scopes import class_of_self, parameters
from codemods.analysis.local.syntax import (
    Function,
    argument,
    arguments,
    assigned_in,
    call_taking,
    dotted,
    is_binary,
    is_division,
    is_load,
    last_name,
    position,
    same_code,
    statement_of,
)
from codemods.analysis.program import Program
from codemods.source.file import ancestors, parent
from codemods.training.roles import objects_of
from codemods.training.schedules.schedulers import objects_and_items

COUNTS = frozenset({"last_epoch", "_step_count"})
_INCREASING = frozenset({"float", "int", "pow", "sqrt"})
_CLAMPS = frozenset({"min", "clip", "clamp", "bisect", "bisect_left", "bisect_right", "searchsorted"})
_NEGLIGIBLE = 1e-3


@dataclass(frozen=True)
class Slope:
    """A rate that follows `count / length`, and that nothing stops once the count passes the length."""

    at: ast.BinOp
    length: ast.expr
    offset: int | None
    """The 1 in `(count + 1) / length`; None if the count is changed in some other way."""
    rises: bool


@dataclass(frozen=True)
class Formula:
    """A function that turns a scheduler's count into a rate."""

    function: Function | ast.Lambda
    counts: frozenset[str]
    """The count, and the variables that are computed from it."""

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return list(ast.walk(self.function))

    def varies(self, node: ast.AST) -> bool:
        """Whether the node depends on the count."""
        return any(dotted(part) in self.counts for part in ast.walk(node))

    @property
    def measures(self) -> list[tuple[ast.expr, ast.expr]]:
        """Each use of the count, with the length that it is compared with or divided by."""
        pairs = [(n.left, n.right) for n in self.nodes if is_division(n)]
        pairs += [(n.left, n.comparators[0]) for n in self.nodes if isinstance(n, ast.Compare)]
        return [(left, right) for left, right in pairs if self.varies(left) and not self.varies(right)]

    @property
    def failure(self) -> ast.AST | None:
        """Where some count may raise an error."""
        return next(filter(self._may_fail, self.nodes), None)

    def _may_fail(self, node: ast.AST) -> bool:
        match node:
            case ast.Raise():
                return any(self.varies(term.test) for term in known_at(node))
            case ast.Assert(test=test):
                return self.varies(test)
            case ast.Subscript(slice=index) if is_load(node) and not isinstance(index, ast.Slice):
                return self._is_unclamped(index) and not self._is_tested(node)
            case ast.BinOp(right=ast.BinOp(op=ast.Sub(), right=taken)) if is_division(node):
                return self.varies(taken) and not self._is_tested(node)
            case ast.Call(args=[ast.BinOp(op=ast.Sub(), right=taken)]) if last_name(node) in ("sqrt", "log"):
                return self.varies(taken) and not self._is_tested(node)
            case ast.Call(func=ast.Name(id="next"), args=[ast.Name() | ast.Attribute()]):
                return True
        return False

    def _is_unclamped(self, index: ast.AST) -> bool:
        """Whether the count can reach the index with nothing to limit it."""

        def operands(node: ast.AST) -> Iterable[ast.AST]:
            is_clamp = isinstance(node, ast.Call) and last_name(node) in _CLAMPS
            if is_clamp or is_binary(node, ast.Mod) or isinstance(node, ast.Compare | ast.IfExp):
                return ()
            return filter(self.varies, self._values_of(node) if dotted(node) else ast.iter_child_nodes(node))

        reached = reachable(filter(self.varies, [index]), operands)
        return any(dotted(node) and not self._values_of(node) for node in reached)

    def _is_tested(self, node: ast.AST) -> bool:
        """Whether it runs only for counts below some limit."""
        tests = [(term.test, term.holds) for term in known_at(node)]
        around = [node, *ancestors(node)]
        tests += [(n.test, n.body in around) for n in around if isinstance(n, ast.IfExp)]
        return any(
            isinstance(test, ast.Compare)
            and self.varies(test)
            and (isinstance(test.ops[0], ast.Lt | ast.LtE) == self.varies(test.left)) == holds
            for test, holds in tests
        )

    @property
    def slope(self) -> Slope | None:
        """The first `count / length` that drives the rate with nothing to stop it."""
        for ratio in self._ratios:
            signs, count = self._signs(ratio, set()), ratio.left
            if is_binary(count, ast.Sub) and same_code(count.left, ratio.right):
                signs, count = {not sign for sign in signs}, count.right
            if signs and self._grows(count) and not self._is_tested(ratio):
                return Slope(ratio, _without_epsilon(ratio.right), self._offset(count), True in signs)
        return None

    @property
    def rises(self) -> bool:
        """Whether it starts as `count / length`, or as Noam's `min(count * factor, ...)`."""
        capped = [n for n in self.nodes if isinstance(n, ast.BinOp) and last_name(call_taking(n)) == "min"]
        if any(isinstance(node.op, ast.Mult) and self._grows(node) for node in capped):
            return True
        ratios = (ratio for ratio in self._ratios if self._grows(ratio.left))
        return any(ratio in capped or True in self._signs(ratio, set()) for ratio in ratios)

    @property
    def _ratios(self) -> list[ast.BinOp]:
        """Each `count / length`."""
        quotients = (node for node in self.nodes if is_binary(node, ast.Div))
        return [ratio for ratio in quotients if self.varies(ratio.left) and not self.varies(ratio.right)]

    def _values_of(self, variable: ast.AST) -> list[ast.expr]:
        return [
            n.value for n in self.nodes if isinstance(n, ast.Assign) and dotted(variable) in assigned_in(n)
        ]

    def _grows(self, node: ast.expr, *seen: ast.AST) -> bool:
        """Whether it is the count, with something added or a factor."""
        if node in seen:
            return False
        match node:
            case ast.BinOp(left=left, op=ast.Add() | ast.Mult(), right=right):
                return self._grows(left, *seen) or self._grows(right, *seen)
            case ast.Call(func=ast.Name(id="float"), args=[inner]):
                return self._grows(inner, *seen)
        return dotted(node) in self.counts and all(self._grows(v, node, *seen) for v in self._values_of(node))

    def _signs(self, node: ast.AST, seen: set[ast.AST]) -> set[bool]:
        """For each way in which the node reaches the result unchecked, whether the result grows with it."""
        above = parent(node)
        if above is None or node in seen or (isinstance(node, ast.Name) and self._is_tested(node)):
            return set()
        seen.add(node)
        match above:
            case ast.Return() | ast.Lambda():
                return {True}
            case ast.BinOp(op=ast.Sub(), right=right) if right is node:
                return {not sign for sign in self._signs(above, seen)}
            case ast.BinOp(op=ast.Div() | ast.Pow(), left=left) if left is node:
                return self._signs(above, seen)
            case ast.BinOp(op=ast.Add() | ast.Sub() | ast.Mult()) | ast.ListComp() | ast.List() | ast.IfExp():
                return self._signs(above, seen)
            case ast.Call(args=[first, *_]) if first is node and last_name(above) in _INCREASING:
                return self._signs(above, seen)
            case ast.Assign(targets=[ast.Name(id=name) as target]):
                reads = (n for n in self.nodes if dotted(n) == name and is_load(n))
                reads = (read for read in reads if target in reaching(read, name).binders)
                return {sign for read in reads for sign in self._signs(read, seen)}
        return set()

    def _offset(self, node: ast.expr) -> int | None:
        match node:
            case ast.BinOp(left=left, op=ast.Add(), right=ast.Constant(value=int() as ahead)):
                return ahead if self._offset(left) == 0 else None
            case ast.BinOp(left=left, op=ast.Mult(), right=right) if self.varies(left) != self.varies(right):
                count, factor = (left, right) if self.varies(left) else (right, left)
                # A class multiplies by the base rate. In a LambdaLR, a factor may change the count's unit.
                is_rate = isinstance(factor, ast.Constant) or any("." in name for name in self.counts)
                return self._offset(count) if is_rate else None
            case ast.Call(func=ast.Name(id="float"), args=[inner]):
                return self._offset(inner)
            case ast.Attribute(attr=name) if name in COUNTS:
                return int(name == "_step_count")
            case ast.Name():
                values = self._values_of(node)
                if not values:
                    return 0
                is_plain = len(values) == 1 and values[0].lineno < statement_of(node).lineno
                return self._offset(values[0]) if is_plain else None
        return None


def _without_epsilon(length: ast.expr) -> ast.expr:
    match length:
        case ast.BinOp(op=ast.Add(), right=ast.Constant(value=float() as small)) if small < _NEGLIGIBLE:
            return length.left
        case ast.Call(func=ast.Name(id="float"), args=[inner]):
            return _without_epsilon(inner)
        case ast.Call(func=ast.Name(id="max"), args=[ast.Constant(), inner] | [inner, ast.Constant()]):
            return _without_epsilon(inner)
    return length


def functions_among(program: Program, nodes: Iterable[ast.expr | None]) -> list[Function | ast.Lambda]:
    """The functions and lambdas that these arguments may hold, in source order."""
    held = objects_of(program.values, nodes)
    return sorted((origin for origin in held if isinstance(origin, Function | ast.Lambda)), key=position)


def formulas_of(program: Program, scheduler: ast.Call) -> list[Formula]:
    """The functions that turn its count into a rate, and the helpers that they give the count to."""
    pending: list[tuple[Function | ast.Lambda, set[str]]] = []
    classes = program.classes
    given = argument(scheduler, 1, "lr_lambda") if last_name(scheduler) != "MultiplicativeLR" else None
    for origin in objects_and_items(program, given) if given else ():
        if isinstance(origin, ast.Call) and last_name(origin) == "partial" and origin.args:
            functions, skipped = program.values.objects(origin.args[0]), len(origin.args) - 1
        else:
            functions, skipped = {origin, *classes.declared(classes.instance_lineage(origin), "__call__")}, 0
        for function in functions:
            if isinstance(function, Function | ast.Lambda):
                named = [p.arg for p in parameters(function) if not class_of_self(p)]
                pending.append((function, set(named[skipped:][:1])))
    methods = (m for cls in classes.instance_lineage(scheduler) for m in cls.body if isinstance(m, Function))
    pending += [(method, set()) for method in methods if method.name in ("get_lr", "step")]
    found: dict[ast.AST, Formula] = {}
    for function, counts in pending:
        if function not in found:
            found[function] = formula = _formula(function, counts)
            calls = (node for node in formula.nodes if isinstance(node, ast.Call))
            for link in (link for call in calls for link in program.calls.links(call)):
                filled = (link.parameter_for(node) for node in arguments(link.call) if formula.varies(node))
                pending.append((link.function, {parameter.arg for parameter in filled if parameter}))
    return list(found.values())


def _formula(function: Function | ast.Lambda, given: set[str]) -> Formula:
    nodes = list(ast.walk(function))
    own = {dotted(n) or "" for n in nodes if isinstance(n, ast.Attribute) and n.attr in COUNTS}
    formula = Formula(function, frozenset(given | own))
    while True:
        setting = (n for n in nodes if isinstance(n, ast.Assign) and formula.varies(n.value))
        wider = formula.counts.union(*map(assigned_in, setting))
        if wider == formula.counts:
            return formula
        formula = Formula(function, wider)
