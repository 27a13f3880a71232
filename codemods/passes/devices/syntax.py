"""Small questions about syntax that the passes of this family share."""

import ast
from collections.abc import Iterable

from codemods.queries import Function, assigned_in, dotted, executed, is_load


def changed_in(statement: ast.stmt) -> set[str]:
    """The variables that the statement assigns, or whose items it assigns."""
    items = (node for node in executed(statement) if isinstance(node, ast.Subscript) and not is_load(node))
    return assigned_in(statement) | {name for item in items if (name := dotted(item.value))}


def without_definitions(block: Iterable[ast.stmt]) -> list[ast.stmt]:
    """The statements other than `def` and `class`."""
    return [statement for statement in block if not isinstance(statement, Function | ast.ClassDef)]


def is_true(node: ast.expr | None) -> bool:
    return isinstance(node, ast.Constant) and node.value is True
