"""What a project's own schedule does with its count: a LambdaLR's function, or a scheduler class."""

import ast
from dataclasses import dataclass

from codemods.analysis.conditions import known_at
from codemods.analysis.definitions import EACH
from codemods.analysis.program import Program
from codemods.analysis.scopes import class_of_self, parameters
from codemods.analysis.syntax import (
    Function,
    argument,
    arguments,
    assigned_in,
    dotted,
    is_load,
    last_name,
    statement_of,
)
from codemods.analysis.values import Origin
from codemods.source.file import ancestors, parent
from codemods.training.roles import scheduler_kind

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
    def lengths(self) -> list[ast.expr]:
        """What the count is compared with, or divided by."""
        pairs = [(n.left, n.right) for n in self.nodes if _is_division(n) and isinstance(n, ast.BinOp)]
        pairs += [(n.left, n.comparators[0]) for n in self.nodes if isinstance(n, ast.Compare)]
        return [right for left, right in pairs if self.varies(left) and not self.varies(right)]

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
            values = [n.value for n in self.nodes if isinstance(n, ast.Assign) and name in assigned_in(n)]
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
        for node in self.nodes:
            if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div) and self.varies(node.left):
                signs = self._signs(node, set())
                if signs and not self.varies(node.right) and not self._is_bounded(node):
                    return Slope(
                        node, _without_epsilon(node.right), self._head_start(node.left), True in signs
                    )
        return None

    @property
    def rises(self) -> bool:
        """Whether `count / length` is taken as it is, up to a limit or not."""
        shares = (n for n in self.nodes if isinstance(n, ast.BinOp) and isinstance(n.op, ast.Div))
        for share in shares:
            if self._head_start(share.left) is not None and self.varies(share.left):
                above = parent(share)
                is_capped = isinstance(above, ast.Call) and last_name(above) == "min"
                if not self.varies(share.right) and (is_capped or True in self._signs(share, set())):
                    return True
        return False

    def _is_bounded(self, share: ast.BinOp) -> bool:
        inner = (part for part in ast.walk(share.left) if isinstance(part, ast.Sub))
        is_turned = any(inner) and self._head_start(share.left) is None
        return is_turned or self._is_tested(share) or not self._is_unclamped(share.left, set())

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
            case ast.Assign(targets=[ast.Name(id=name)]):
                reads = (n for n in self.nodes if dotted(n) == name and is_load(n))
                return {sign for read in reads for sign in self._signs(read, seen)}
        return set()

    def _head_start(self, node: ast.expr) -> int | None:
        match node:
            case ast.BinOp(left=left, op=ast.Add(), right=ast.Constant(value=int() as ahead)):
                return ahead if self._head_start(left) == 0 else None
            case ast.BinOp(left=left, op=ast.Mult(), right=right) if self.varies(left) != self.varies(right):
                return self._head_start(left if self.varies(left) else right)
            case ast.Call(func=ast.Name(id="float"), args=[inner]):
                return self._head_start(inner)
            case ast.Attribute(attr=name) if name in COUNTS:
                return int(name == "_step_count")
            case ast.Name(id=name):
                values = [n.value for n in self.nodes if isinstance(n, ast.Assign) and name in assigned_in(n)]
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
