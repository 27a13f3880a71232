"""What runs after what between a backward pass and the scaler's update, and under which conditions."""

import ast
from collections.abc import Collection
from itertools import pairwise

from codemods.analysis.local.conditions import Condition, known_at
from codemods.analysis.local.syntax import common_block, statement_in
from codemods.analysis.order import Test, Truth, Visit, nodes_after, runs_after
from codemods.analysis.program import Program
from codemods.source.file import ancestors

Events = Collection[ast.AST | Test]
"""What a search looks for or stops at: any of these nodes, and any node that passes one of these tests."""


class Timeline:
    """Searches with `runs_after`, for a scaler that exists or for one that is planned."""

    def __init__(self, program: Program) -> None:
        self.program = program

    def visits_after(
        self, start: ast.AST, wanted: Events, *, until: Events, again: bool = False
    ) -> list[Visit]:
        is_wanted, ends, truth = _as_test(wanted), _as_test(until), self._truth_after(start)
        return runs_after(self.program, start, wanted=is_wanted, until=ends, truth=truth, again=again)

    def nodes_after(
        self, start: ast.AST, wanted: Events, *, until: Events, again: bool = False
    ) -> list[ast.AST]:
        is_wanted, ends, truth = _as_test(wanted), _as_test(until), self._truth_after(start)
        return nodes_after(self.program, start, wanted=is_wanted, until=ends, truth=truth, again=again)

    def _truth_after(self, start: ast.AST) -> Truth:
        """Settles the tests whose outcome is known once `start` has run."""
        return lambda _test: None


def statements_from(first: ast.AST, last: ast.AST, *others: ast.AST) -> list[ast.stmt]:
    """The statements from `first` to `last` in the innermost block that has all the nodes, if one does."""
    block = common_block([first, last, *others]) or []
    start, end = statement_in(block, first), statement_in(block, last)
    return block[block.index(start) : block.index(end) + 1] if start and end else []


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
    shared = set(map(normalize_test, terms_at(other)))
    return [term for term in terms_at(node) if normalize_test(term) not in shared]


def may_exclude(one: ast.AST, other: ast.AST) -> bool:
    """Whether each runs under a test that the other does not, so that they may never run together."""
    return bool(conditions_beyond(one, other) and conditions_beyond(other, one))


def terms_at(node: ast.AST) -> list[Condition]:
    """As `known_at`, with the tests of conditional expressions, `and` and `or` too."""
    found = known_at(node)
    for inner, outer in pairwise([node, *ancestors(node)]):
        if isinstance(outer, ast.IfExp) and inner is not outer.test:
            found += Condition(outer.test, inner is outer.body).terms()
        elif isinstance(outer, ast.BoolOp) and inner is not outer.values[0]:
            found += Condition(outer.values[0], isinstance(outer.op, ast.And)).terms()
    return found


def _as_test(events: Events) -> Test:
    nodes, tests = set(events), [event for event in events if callable(event)]
    if len(events) == len(tests) == 1:
        return tests[0]
    return lambda node: node in nodes or any(test(node) for test in tests)
