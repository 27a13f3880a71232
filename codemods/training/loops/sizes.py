"""Numbers of steps as sums of products, so that a schedule's length can be set against a run's."""

from __future__ import annotations

import ast
import math
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from fractions import Fraction

from codemods.analysis.budget import Limit
from codemods.analysis.local.syntax import Loop, argument, has_unpacking, last_name
from codemods.analysis.program import Program
from codemods.analysis.project.records import Origin, Part
from codemods.training.loops.levels import phases_of
from codemods.training.schedules.lengths import is_len, is_loader, known_number

_KEEPS_LENGTH = frozenset({"enumerate", "tqdm", "iter", "track", "list", "tuple", "TensorDataset"})
_SIZED_BY_FIRST = frozenset({"torch.randn", "torch.rand", "torch.ones", "torch.zeros"})

_Product = frozenset[tuple[Hashable, int]]
"""Unknowns, each with its power. None of them is negative."""


@dataclass(frozen=True)
class Amount:
    terms: frozenset[tuple[_Product, Fraction]]

    @staticmethod
    def of(number: float | Fraction) -> Amount:
        return _sum([(frozenset(), Fraction(number))])

    @staticmethod
    def unknown(key: Hashable) -> Amount:
        return _sum([(frozenset({(key, 1)}), Fraction(1))])

    def __add__(self, other: Amount) -> Amount:
        return _sum([*self.terms, *other.terms])

    def __sub__(self, other: Amount) -> Amount:
        return self + other * Amount.of(-1)

    def __mul__(self, other: Amount) -> Amount:
        return _sum((_times(p, q), a * b) for p, a in self.terms for q, b in other.terms)

    def __truediv__(self, other: Amount) -> Amount:
        if len(other.terms) != 1:
            return self * _sum([(frozenset({(other, -1)}), Fraction(1))])
        ((product, factor),) = other.terms
        return self * _sum([(frozenset((key, -power) for key, power in product), 1 / factor)])

    @property
    def number(self) -> Fraction | None:
        return None if self.powers else sum((factor for _, factor in self.terms), Fraction(0))

    @property
    def powers(self) -> dict[Hashable, int]:
        return {key: power for product, _ in self.terms for key, power in product}

    @property
    def bulk(self) -> Amount:
        """Without the terms of a lower degree, such as the 1 in `epochs * batches + 1`."""
        degrees = {term: sum(power > 0 for _, power in term[0]) for term in self.terms}
        return _sum(term for term, degree in degrees.items() if degree == max(degrees.values()))

    def covers(self, other: Amount) -> bool:
        return all(factor > 0 for _, factor in (self - other).terms)


def _sum(terms: Iterable[tuple[_Product, Fraction]]) -> Amount:
    totals: dict[_Product, Fraction] = {}
    for product, factor in terms:
        totals[product] = totals.get(product, Fraction(0)) + factor
    return Amount(frozenset((product, factor) for product, factor in totals.items() if factor))


def _times(one: _Product, other: _Product) -> _Product:
    powers = Counter(dict(one))
    powers.update(dict(other))
    return frozenset((key, power) for key, power in powers.items() if power)


@dataclass(frozen=True)
class Size:
    """The unknown length of a collection."""

    of: frozenset[Origin]


class Reckoner:
    """An estimate ignores rounding and takes options at their defaults. Only the exact reckoning proves."""

    def __init__(self, program: Program, *, is_exact: bool) -> None:
        self._program = program
        self._is_exact = is_exact
        self._open: set[Origin] = set()

    def value(self, node: ast.expr) -> Amount:
        number = None if self._is_exact else known_number(self._program, node)
        if number is not None and math.isfinite(number):
            return Amount.of(number)
        origins = frozenset(self._program.values.objects(node) or [node])
        origin = self._enter(origins)
        found = self._computed(origin) if origin else None
        self._open -= {origin}
        return found or Amount.unknown(origins)

    def rounds(self, loop: Loop) -> Amount:
        """At most: the loop may be left early."""
        if phases_of(loop):
            return Amount.of(len(phases_of(loop)) if self._is_exact else 1)
        return (
            Amount.unknown(Size(frozenset([loop]))) if isinstance(loop, ast.While) else self.size(loop.iter)
        )

    def size(self, node: ast.expr) -> Amount:
        origins = frozenset(self._program.values.objects(node) or [node])
        match list(origins):
            case [Part(whole=ast.Call() as loader, key="dataset")] if is_loader(loader):
                if dataset := argument(loader, 0, "dataset"):
                    return self.size(dataset)
        origin = self._enter(origins)
        found = self._size_made_by(origin) if isinstance(origin, ast.Call) else None
        self._open -= {origin}
        return found or Amount.unknown(Size(origins))

    def _enter(self, origins: frozenset[Origin]) -> ast.AST | None:
        """The one origin, unless it is computed from itself."""
        origin = next(iter(origins))
        if len(origins) > 1 or origin in self._open or not isinstance(origin, ast.AST):
            return None
        if self._program.budget.exceeds(Limit.DEPTH, len(self._open), origin):
            return None
        self._open.add(origin)
        return origin

    def _computed(self, node: ast.AST) -> Amount | None:
        match node:
            case ast.Constant(value=int() | float() as number) if math.isfinite(number):
                return Amount.of(number)
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return Amount.of(0) - self.value(operand)
            case ast.BinOp(left=left, op=ast.Add(), right=right):
                return self.value(left) + self.value(right)
            case ast.BinOp(left=left, op=ast.Sub(), right=right):
                return self.value(left) - self.value(right)
            case ast.BinOp(left=left, op=ast.Mult(), right=right):
                return self.value(left) * self.value(right)
            case ast.BinOp(left=left, op=ast.Div(), right=right):
                return self.value(left) / self.value(right)
            case ast.BinOp(left=left, op=ast.FloorDiv(), right=right):
                return self._rounded(self.value(left) / self.value(right), is_up=False)
            case ast.Call(args=[whole]) if is_len(node):
                return self.size(whole)
            case ast.Call(args=[inner]) if last_name(node) in ("int", "floor", "ceil"):
                return self._rounded(self.value(inner), is_up=last_name(node) == "ceil")
        return None

    def _rounded(self, amount: Amount, *, is_up: bool) -> Amount:
        is_whole = all(f.denominator == 1 and all(n > 0 for _, n in product) for product, f in amount.terms)
        if not self._is_exact or is_whole:
            return amount
        if amount.number is None:
            return Amount.unknown((amount, is_up))
        return Amount.of(math.ceil(amount.number) if is_up else math.floor(amount.number))

    def _size_made_by(self, call: ast.Call) -> Amount | None:
        name = last_name(call)
        if has_unpacking(call) or self._program.calls.links(call):
            return None
        if is_loader(call):
            return self._batches_of(call)
        if name in ("range", "trange") and call.args:
            start = self.value(call.args[0]) if len(call.args) > 1 else Amount.of(0)
            span = self.value(call.args[:2][-1]) - start
            return self._rounded(span / self.value(call.args[2]), is_up=True) if call.args[2:] else span
        if name in _KEEPS_LENGTH and call.args:
            return self.size(call.args[0])
        if self._program.callee_name(call) in _SIZED_BY_FIRST and len(call.args) > 1:
            return self.value(call.args[0])
        return None

    def _batches_of(self, loader: ast.Call) -> Amount | None:
        dataset, batch = argument(loader, 0, "dataset"), argument(loader, 1, "batch_size")
        if dataset is None or argument(loader, 3, "sampler") or argument(loader, 4, "batch_sampler"):
            return None
        drops = argument(loader, None, "drop_last")
        if drops and not isinstance(drops, ast.Constant) and self._is_exact:
            return None
        batches = self.size(dataset) / (self.value(batch) if batch else Amount.of(1))
        return self._rounded(batches, is_up=not getattr(drops, "value", False))
