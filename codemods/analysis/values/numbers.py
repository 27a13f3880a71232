"""Symbolic numbers: sums of products of unknowns, which can be compared without knowing their values."""

from __future__ import annotations

import ast
import math
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from fractions import Fraction

from codemods.analysis.local.syntax import last_name
from codemods.analysis.values.trails import Evaluator, Lead

_Product = frozenset[tuple[Hashable, int]]
"""Unknowns, each with its power. No unknown is negative, but a power may be."""


@dataclass(frozen=True)
class Amount:
    """A polynomial in unknowns, with rational coefficients and any whole powers."""

    terms: frozenset[tuple[_Product, Fraction]]

    @staticmethod
    def of(number: float | Fraction) -> Amount:
        """The amount that is exactly this number."""
        return _sum([(frozenset(), Fraction(str(number)))])

    @staticmethod
    def unknown(key: Hashable) -> Amount:
        """An unknown that is not negative. Equal keys stand for the same one."""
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
        """Its value, if it has no unknowns."""
        return None if self.powers else sum((factor for _, factor in self.terms), Fraction(0))

    @property
    def powers(self) -> dict[Hashable, int]:
        """Its unknowns, each with its power in some term."""
        return {key: power for product, _ in self.terms for key, power in product}

    @property
    def bulk(self) -> Amount:
        """The amount without its terms of a lower degree, such as the 1 in `epochs * batches + 1`."""
        degrees = {term: sum(power > 0 for _, power in term[0]) for term in self.terms}
        return _sum(term for term, degree in degrees.items() if degree == max(degrees.values()))

    def covers(self, other: Amount) -> bool:
        """Whether it is at least as large as the other for all values of the unknowns."""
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


class Arithmetic(Evaluator[Amount]):
    """Evaluates an expression to an Amount, through variables and calls. Rounding is ignored."""

    def _unknown(self, lead: Lead) -> Amount:
        return Amount.unknown(frozenset(self.program.values.objects(lead.node) or [lead.node]))

    def _evaluate(self, lead: Lead) -> Amount:
        match list(self.program.values.objects(lead.node)):
            case [ast.AST() as origin] if origin is not lead.node:
                return self.of(origin)
            case [ast.AST() as origin]:
                return self._computed(origin) or self._unknown(lead)
        return self._unknown(lead)

    def _computed(self, node: ast.AST) -> Amount | None:
        """The value of a literal or an operation; None for anything else."""
        match node:
            case ast.Constant(value=int() | float() as number) if math.isfinite(number):
                return Amount.of(number)
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return Amount.of(0) - self.of(operand)
            case ast.BinOp(left=left, op=ast.FloorDiv(), right=right):
                return self._rounded(self.of(left) / self.of(right), is_up=False)
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](self.of(left), self.of(right))
            case ast.Call(args=[inner]) if last_name(node) in ("int", "floor", "ceil"):
                return self._rounded(self.of(inner), is_up=last_name(node) == "ceil")
        return None

    def _rounded(self, amount: Amount, *, is_up: bool) -> Amount:
        """The amount after rounding. A subclass that needs exact counts overrides this."""
        return amount


_OPERATORS = {
    ast.Add: Amount.__add__,
    ast.Sub: Amount.__sub__,
    ast.Mult: Amount.__mul__,
    ast.Div: Amount.__truediv__,
}
