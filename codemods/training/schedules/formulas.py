"""What a project's own schedule does with its count: a LambdaLR's function, or a scheduler class."""

import ast
from dataclasses import dataclass

from codemods.analysis.local.conditions import known_at
from codemods.analysis.local.definitions import EACH, reaching
from codemods.analysis.local.scopes import class_of_self, parameters
from codemods.analysis.local.syntax import (
    Function,
    argument,
    arguments,
    assigned_in,
    call_taking,
    dotted,
    is_load,
    last_name,
    same_code,
    statement_of,
)
from codemods.analysis.program import Program
from codemods.analysis.project.records import Origin
from codemods.analysis.values.slices import ingredients
from codemods.source.file import ancestors, parent
from codemods.training.roles import scheduler_kind
from codemods.training.schedules.lengths import is_len

COUNTS = frozenset({"last_epoch", "_step_count"})
_KEEPS_GROWING = frozenset({"float", "int", "pow", "sqrt"})
_CLAMPS = frozenset({"min", "clip", "clamp", "bisect", "bisect_left", "bisect_right", "searchsorted"})
_NEGLIGIBLE = 1e-3


@dataclass(frozen=True)
class Slope:
    """A rate that follows `count / length`, and that nothing stops once the count passes the length."""

    at: ast.BinOp
    length: ast.expr
    head_start: int | None
    """The 1 in `(count + 1) / length`; None if the count is changed in some other way."""
    rises: bool


@dataclass(frozen=True)
class Formula:
    function: Function | ast.Lambda
    counts: frozenset[str]
    """The count, and the variables that are computed from it."""

    @property
    def nodes(self) -> list[ast.AST]:
        return list(ast.walk(self.function))

    def varies(self, node: ast.AST) -> bool:
        return any(dotted(part) in self.counts for part in ast.walk(node))

    @property
    def measures(self) -> list[tuple[ast.expr, ast.expr]]:
        """Each use of the count, with the length that it is compared with or divided by."""
        pairs = [(n.left, n.right) for n in self.nodes if _is_division(n) and isinstance(n, ast.BinOp)]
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
                return self._is_unclamped(index, set()) and not self._is_tested(node)
            case ast.BinOp(right=ast.BinOp(op=ast.Sub(), right=taken)) if _is_division(node):
                return self.varies(taken) and not self._is_tested(node)
            case ast.Call(args=[ast.BinOp(op=ast.Sub(), right=taken)]) if last_name(node) in ("sqrt", "log"):
                return self.varies(taken) and not self._is_tested(node)
            case ast.Call(func=ast.Name(id="next"), args=[ast.Name() | ast.Attribute()]):
                return True
        return False

    def _is_unclamped(self, index: ast.AST, seen: set[ast.AST]) -> bool:
        if index in seen or not self.varies(index) or isinstance(index, ast.Compare | ast.IfExp):
            return False
        seen.add(index)
        if isinstance(index, ast.Call) and last_name(index) in _CLAMPS:
            return False
        if isinstance(index, ast.BinOp) and isinstance(index.op, ast.Mod):
            return False
        if name := dotted(index):
            values = self._values_of(name)
            return not values or any(self._is_unclamped(value, seen) for value in values)
        return any(self._is_unclamped(part, seen) for part in ast.iter_child_nodes(index))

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
        for share in self._shares:
            signs, count = self._signs(share, set()), share.left
            if (
                isinstance(count, ast.BinOp)
                and isinstance(count.op, ast.Sub)
                and same_code(count.left, share.right)
            ):
                signs, count = {not sign for sign in signs}, count.right
            if signs and self._grows(count, set()) and not self._is_tested(share):
                return Slope(share, _without_epsilon(share.right), self._head_start(count), True in signs)
        return None

    @property
    def rises(self) -> bool:
        """Whether it starts as `count / length`, or as Noam's `min(count * factor, ...)`."""
        capped = (n for n in self.nodes if isinstance(n, ast.BinOp) and last_name(call_taking(n)) == "min")
        if any(isinstance(node.op, ast.Mult) and self._grows(node, set()) for node in capped):
            return True
        shares = (share for share in self._shares if self._grows(share.left, set()))
        return any(last_name(call_taking(s)) == "min" or True in self._signs(s, set()) for s in shares)

    @property
    def _shares(self) -> list[ast.BinOp]:
        quotients = (n for n in self.nodes if isinstance(n, ast.BinOp) and isinstance(n.op, ast.Div))
        return [share for share in quotients if self.varies(share.left) and not self.varies(share.right)]

    def _values_of(self, name: str) -> list[ast.expr]:
        return [n.value for n in self.nodes if isinstance(n, ast.Assign) and name in assigned_in(n)]

    def _grows(self, node: ast.expr, seen: set[ast.AST]) -> bool:
        """Whether it is the count, with something added or a factor."""
        if node in seen:
            return False
        match node:
            case ast.BinOp(left=left, op=ast.Add() | ast.Mult(), right=right):
                return self._grows(left, seen) or self._grows(right, seen)
            case ast.Call(func=ast.Name(id="float"), args=[inner]):
                return self._grows(inner, seen)
        name = dotted(node) or ""
        return name in self.counts and all(self._grows(v, {*seen, node}) for v in self._values_of(name))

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
            case ast.Call(args=[first, *_]) if first is node and last_name(above) in _KEEPS_GROWING:
                return self._signs(above, seen)
            case ast.Assign(targets=[ast.Name(id=name) as target]):
                reads = (n for n in self.nodes if dotted(n) == name and is_load(n))
                reads = (read for read in reads if target in reaching(read, name).binders)
                return {sign for read in reads for sign in self._signs(read, seen)}
        return set()

    def _head_start(self, node: ast.expr) -> int | None:
        match node:
            case ast.BinOp(left=left, op=ast.Add(), right=ast.Constant(value=int() as ahead)):
                return ahead if self._head_start(left) == 0 else None
            case ast.BinOp(left=left, op=ast.Mult(), right=right) if self.varies(left) != self.varies(right):
                count, factor = (left, right) if self.varies(left) else (right, left)
                # A class multiplies by the base rate. In a LambdaLR, a factor may change the count's unit.
                is_rate = isinstance(factor, ast.Constant) or any("." in name for name in self.counts)
                return self._head_start(count) if is_rate else None
            case ast.Call(func=ast.Name(id="float"), args=[inner]):
                return self._head_start(inner)
            case ast.Attribute(attr=name) if name in COUNTS:
                return int(name == "_step_count")
            case ast.Name(id=name):
                values = self._values_of(name)
                if not values:
                    return 0
                is_plain = len(values) == 1 and values[0].lineno < statement_of(node).lineno
                return self._head_start(values[0]) if is_plain else None
        return None


def _is_division(node: ast.AST) -> bool:
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div | ast.FloorDiv)


def _without_epsilon(length: ast.expr) -> ast.expr:
    match length:
        case ast.BinOp(op=ast.Add(), right=ast.Constant(value=float() as small)) if small < _NEGLIGIBLE:
            return length.left
        case ast.Call(func=ast.Name(id="float"), args=[inner]):
            return _without_epsilon(inner)
        case ast.Call(func=ast.Name(id="max"), args=[ast.Constant(), inner] | [inner, ast.Constant()]):
            return _without_epsilon(inner)
    return length


def parts_of(program: Program, scheduler: ast.Call) -> list[ast.Call]:
    """The scheduler, and those that it steps in its turn, as SequentialLR does."""
    found = [scheduler]
    for whole in found:
        held = (origin for given in arguments(whole) for origin in _with_items(program, given))
        found += [
            o for o in held if isinstance(o, ast.Call) and o not in found and scheduler_kind(program, o)
        ]
    return found


def _with_items(program: Program, node: ast.expr) -> list[Origin]:
    return [*program.values.objects(node), *program.values.objects(node, (EACH,))]


def formulas_of(program: Program, scheduler: ast.Call) -> list[Formula]:
    """The functions that turn its count into a rate, and the helpers that they give the count to."""
    pending: list[tuple[Function | ast.Lambda, set[str]]] = []
    given = argument(scheduler, 1, "lr_lambda") if last_name(scheduler) != "MultiplicativeLR" else None
    for origin in _with_items(program, given) if given else ():
        if isinstance(origin, ast.Call) and last_name(origin) == "partial" and origin.args:
            functions, skipped = program.values.objects(origin.args[0]), len(origin.args) - 1
        else:
            lineage = [c for cls in program.classes.of_instance(origin) for c in program.classes.lineage(cls)]
            functions, skipped = {origin, *program.classes.declared(lineage, "__call__")}, 0
        for function in functions:
            if isinstance(function, Function | ast.Lambda):
                named = [p.arg for p in parameters(function) if not class_of_self(p)]
                pending.append((function, set(named[skipped:][:1])))
    for cls in program.classes.made_by(scheduler):
        methods = (m for known in program.classes.lineage(cls) for m in known.body if isinstance(m, Function))
        pending += [(method, set()) for method in methods if method.name in ("get_lr", "step")]
    found: dict[ast.AST, Formula] = {}
    for function, counts in pending:
        if function not in found:
            found[function] = formula = _formula(function, counts)
            calls = (node for node in formula.nodes if isinstance(node, ast.Call))
            for link in (link for call in calls for link in program.calls.links(call)):
                takers = (link.parameter_for(node) for node in arguments(link.call) if formula.varies(node))
                pending.append((link.function, {taker.arg for taker in takers if taker}))
    return list(found.values())


def inner_lengths(program: Program, scheduler: ast.Call) -> list[ast.expr]:
    """Those in its formulas, but for one that converts its own count: `epoch * len(loader) / total`."""
    measures = ((formula, *pair) for formula in formulas_of(program, scheduler) for pair in formula.measures)
    return [length for formula, count, length in measures if not _is_converted(program, formula, count)]


def _is_converted(program: Program, formula: Formula, count: ast.expr) -> bool:
    for node in ingredients(program, count):
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult) and formula.varies(node):
            factors = program.values.objects(node.left) | program.values.objects(node.right)
            if any(isinstance(factor, ast.AST) and is_len(factor) for factor in factors):
                return True
    return False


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
