"""Where a statement stands: in its block, its loop and its branch."""

import ast
from collections.abc import Iterable

from codemods.analysis.local.conditions import Condition, conditions_of
from codemods.analysis.local.scopes import scope_of
from codemods.analysis.local.syntax import Loop, block_of, contains, enclosing_loops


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


def is_within(node: ast.AST, parts: Iterable[ast.AST]) -> bool:
    """Whether the node is one of the parts, or inside one."""
    return any(contains(part, node) for part in parts)


def is_in_constructor(node: ast.AST) -> bool:
    return getattr(scope_of(node), "name", "") == "__init__"
