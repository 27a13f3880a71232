"""Which names a key that is computed at run time may spell, and what is done with what it fetches."""

from __future__ import annotations

import ast
import re
from typing import TYPE_CHECKING

from codemods.analysis.scopes import loads, scope_of
from codemods.analysis.syntax import call_taking, is_only_looked_at, last_name, sole_target
from codemods.source.file import parent

if TYPE_CHECKING:
    from codemods.analysis.program import Program

_ANY_WORD = r"\w*"
_PLACEHOLDER = re.compile(r"\{[^{}]*\}|%s")
_FETCH_NOTHING = frozenset({"reload", "dir", "sorted", "list", "len", "callable"})


def may_spell(program: Program, key: ast.expr | None, *names: str) -> bool:
    """None stands for every key."""
    return key is None or any(re.fullmatch(pattern_of(program, key), name) for name in names)


def is_any_word(program: Program, key: ast.expr | None) -> bool:
    """Whether nothing is known of it."""
    return may_spell(program, key, "")


def pattern_of(program: Program, key: ast.expr, unknown: str = _ANY_WORD) -> str:
    """A regular expression for all the texts that it may be. `unknown` stands for any other part."""

    def of_value(node: ast.expr, entered: frozenset[object]) -> str:
        origins = program.values.objects(node)
        if not origins or not entered.isdisjoint(origins):
            return unknown
        return f"(?:{'|'.join(sorted({of_origin(origin, entered | origins) for origin in origins}))})"

    def of_origin(origin: object, entered: frozenset[object]) -> str:
        match origin:
            case ast.Constant(value=text):
                return re.escape(str(text))
            case ast.JoinedStr(values=parts):
                return "".join(of_value(part, entered) for part in parts)
            case ast.FormattedValue(value=value, format_spec=None):
                return of_value(value, entered)
            case ast.BinOp(left=left, op=ast.Add(), right=right):
                return of_value(left, entered) + of_value(right, entered)
            case (
                ast.BinOp(left=ast.Constant(value=str(text)), op=ast.Mod())
                | ast.Call(func=ast.Attribute(value=ast.Constant(value=str(text)), attr="format"))
            ):
                return unknown.join(map(re.escape, _PLACEHOLDER.split(text)))
        return unknown

    return of_value(key, frozenset())


def uses_nearby(value: ast.expr) -> list[ast.expr]:
    """The value itself, or else the reads of the variable that it is assigned to."""
    target = sole_target(parent(value))
    return list(loads(target.id, scope_of(target))) if isinstance(target, ast.Name) else [value]


def is_passed_on(value: ast.expr) -> bool:
    if call := call_taking(value):
        return not is_only_looked_at(value) and last_name(call) not in _FETCH_NOTHING
    above = parent(value)
    ends = (
        ast.Attribute | ast.Subscript | ast.Compare | ast.UnaryOp | ast.BinOp | ast.FormattedValue | ast.Expr
    )
    return not isinstance(above, ends) and getattr(above, "test", None) is not value
