"""The conditions under which a statement runs."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from codemods.analysis.local.syntax import (
    block_of,
    calls_in,
    enclosing_statements,
    executed,
    last_name,
    statement_in,
)
from codemods.source.file import code_of, parent, spliced

_PURE_CALLS = frozenset(
    {"bool", "int", "float", "str", "len", "getattr", "hasattr", "isinstance", "get", "lower", "upper"}
    | {"startswith", "endswith", "is_available", "device_count", "device", "format", "dict", "get_world_size"}
)


@dataclass(frozen=True)
class Condition:
    """A test, and whether it is true or false on the path in question."""

    test: ast.expr
    holds: bool

    def terms(self) -> Iterator["Condition"]:
        """The conditions that are all true exactly when this one is."""
        match self.test:
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                yield from Condition(operand, not self.holds).terms()
            case ast.BoolOp(op=op, values=values) if isinstance(op, ast.And) == self.holds:
                for value in values:
                    yield from Condition(value, self.holds).terms()
            case _:
                yield self

    def code(self) -> str:
        """The condition as source code, which is safe to join with `and`."""
        if self.holds:
            return grouped(self.test, ast.BoolOp)
        if isinstance(self.test, ast.Compare) and len(self.test.ops) == 1:
            opposite = _OPPOSITES.get(type(self.test.ops[0]))
            if opposite:
                sides = (
                    grouped(side, ast.BoolOp, ast.Compare)
                    for side in (self.test.left, *self.test.comparators)
                )
                return f" {opposite} ".join(sides)
        return f"not {grouped(self.test, ast.BoolOp)}"


_OPPOSITES = {
    ast.Eq: "!=",
    ast.NotEq: "==",
    ast.Is: "is not",
    ast.IsNot: "is",
    ast.In: "not in",
    ast.NotIn: "in",
}


def grouped(node: ast.expr, *looser: type) -> str:
    """The node's code, in parentheses if it is of one of these types or looser than any operator."""
    code = code_of(node)
    return f"({code})" if isinstance(node, (ast.IfExp, ast.Lambda, ast.NamedExpr, *looser)) else code


def operand(node: ast.expr) -> str:
    """The node's code, ready to stand beside any operator or before a dot."""
    return grouped(node, ast.BoolOp, ast.Compare, ast.BinOp, ast.UnaryOp, ast.Await)


def operand_as_written(node: ast.expr) -> str:
    """The node's code as an operand, with its line breaks, so it fits only in the node's own place."""
    code = spliced(node, {})
    return code if operand(node) == code_of(node) else f"({code})"


def conditions_of(node: ast.AST, within: ast.stmt | None = None) -> list[Condition]:
    """The tests of the `if` statements around the node, outermost first, up to and including `within`."""
    found = []
    for statement in enclosing_statements(node):
        if isinstance(statement, ast.If) and statement is not node:
            in_body = statement_in(statement.body, node) is not None
            if in_body or statement_in(statement.orelse, node):
                found.append(Condition(statement.test, in_body))
        if statement is within:
            break
    return found[::-1]


def is_pure(node: ast.expr) -> bool:
    """Whether evaluating the expression again, or not at all, makes no difference."""
    has_effects = any(isinstance(n, ast.NamedExpr | ast.Await | ast.Yield) for n in executed(node))
    return not has_effects and all(last_name(call) in _PURE_CALLS for call in calls_in(node))


def is_only_tested(node: ast.expr) -> bool:
    """Whether nothing but the expression's truth value is used."""
    above = parent(node)
    if isinstance(above, ast.BoolOp):
        return is_only_tested(above)
    is_negated = isinstance(above, ast.UnaryOp) and isinstance(above.op, ast.Not)
    return is_negated or getattr(above, "test", None) is node


def known_at(node: ast.AST) -> list[Condition]:
    """The conditions that hold when the node runs: those around it, and those that earlier exits imply."""
    found = conditions_of(node)
    for statement in enclosing_statements(node):
        block = block_of(statement)
        for earlier in block[: block.index(statement)]:
            if isinstance(earlier, ast.If) and isinstance(
                earlier.body[-1], ast.Return | ast.Raise | ast.Continue
            ):
                found.append(Condition(earlier.test, False))
    return [term for condition in found for term in condition.terms()]
