"""Where a node stands: in its block, its loop and its branch, and below which calls."""

import ast
from collections.abc import Iterator
from functools import partial

from codemods.analysis.answers import Answer
from codemods.analysis.local.conditions import Condition, conditions_of
from codemods.analysis.local.graphs import reachable
from codemods.analysis.local.scopes import scope_of
from codemods.analysis.local.syntax import Function, Loop, block_of, enclosing_loops
from codemods.analysis.program import Program
from codemods.analysis.project.records import Link


def innermost_loop(node: ast.AST) -> Loop | None:
    return next(iter(enclosing_loops(node)), None)


def statements_before(statement: ast.stmt) -> list[ast.stmt]:
    """The earlier statements of its block."""
    block = block_of(statement)
    return block[: block.index(statement)]


def statements_after(statement: ast.stmt, last: ast.stmt | None = None) -> list[ast.stmt]:
    """The later statements of its block, up to and including `last`."""
    block = block_of(statement)
    return block[block.index(statement) + 1 : block.index(last) + 1 if last else None]


def in_opposite_branches(one: ast.AST, other: ast.AST) -> bool:
    """Whether they are on different sides of one `if`."""
    return any(Condition(c.test, not c.holds) in conditions_of(other) for c in conditions_of(one))


def callers_around(program: Program, node: ast.AST) -> Answer[Link]:
    """The callers of the function that holds the node. Code outside a function has none."""
    scope = scope_of(node)
    return program.calls.callers(scope) if isinstance(scope, Function) else Answer()


def call_sites(program: Program, node: ast.AST) -> list[ast.Call]:
    """The known calls of the function that holds the node."""
    return [link.call for link in callers_around(program, node).found]


def calls_leading_to(program: Program, node: ast.AST) -> Iterator[ast.AST]:
    """The node itself, its call sites, theirs, and so on."""
    return reachable([node], partial(call_sites, program))
