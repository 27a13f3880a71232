"""Small questions about expressions, which the analyses of loops, schedules and metrics share."""

import ast
from typing import TypeGuard

from codemods.analysis.local.definitions import assigned_value


def is_binary(node: object, *operators: type[ast.operator]) -> TypeGuard[ast.BinOp]:
    """Whether it is a binary operation with one of the operators."""
    return isinstance(node, ast.BinOp) and isinstance(node.op, operators)


def is_division(node: object) -> TypeGuard[ast.BinOp]:
    return is_binary(node, ast.Div, ast.FloorDiv)


def divisor_of(node: ast.AST) -> ast.expr | None:
    return node.right if is_division(node) else None


def value_assigned_to(target: ast.AST) -> ast.expr | None:
    """The whole right-hand side of the assignment, even if the target takes only an item of it."""
    return (assigned_value(target) or (None,))[0]
