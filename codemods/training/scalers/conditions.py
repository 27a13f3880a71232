"""Compares the conditions under which two calls run."""

import ast
from itertools import pairwise

from codemods.analysis.local.conditions import Condition, known_at
from codemods.source.file import ancestors


def normalize_test(term: Condition) -> tuple[str, bool]:
    """A text and a truth value that are equal for tests that agree, such as `not n % 2` and `n % 2 == 0`."""
    match term.test:
        case ast.Compare(left=left, ops=[ast.Eq() | ast.NotEq() as op], comparators=[ast.Constant(value=0)]):
            return ast.unparse(left), term.holds == isinstance(op, ast.NotEq)
        case ast.Compare(left=left, ops=[ast.NotEq() | ast.IsNot() as op], comparators=[right]):
            sign = "==" if isinstance(op, ast.NotEq) else "is"
            return f"{ast.unparse(left)} {sign} {ast.unparse(right)}", not term.holds
        case ast.Call(func=ast.Name(id="bool"), args=[inner]):
            return ast.unparse(inner), term.holds
    return ast.unparse(term.test), term.holds


def conditions_beyond(node: ast.AST, other: ast.AST) -> list[Condition]:
    """What has to hold for the node to run, and need not for the other."""
    shared = set(map(normalize_test, _terms_at(other)))
    return [term for term in _terms_at(node) if normalize_test(term) not in shared]


def may_exclude(one: ast.AST, other: ast.AST) -> bool:
    """Whether each runs under a test that the other does not, so that they may never run together."""
    return bool(conditions_beyond(one, other) and conditions_beyond(other, one))


def _terms_at(node: ast.AST) -> list[Condition]:
    """As `known_at`, with the tests of conditional expressions, `and` and `or` too."""
    found = known_at(node)
    for inner, outer in pairwise([node, *ancestors(node)]):
        if isinstance(outer, ast.IfExp) and inner is not outer.test:
            found += Condition(outer.test, inner is outer.body).terms()
        elif isinstance(outer, ast.BoolOp) and inner is not outer.values[0]:
            found += Condition(outer.values[0], isinstance(outer.op, ast.And)).terms()
    return found
