"""Which names a key that is computed at run time may spell, and what is done with what it fetches."""

import ast
import re

from codemods.analysis.local.definitions import assigned_value, reaching
from codemods.analysis.local.scopes import loads, scope_of
from codemods.analysis.local.syntax import cached, call_taking, is_only_looked_at, last_name, sole_target
from codemods.source.file import parent

_ANY_WORD = r"\w*"
_PLACEHOLDER = re.compile(r"\{[^{}]*\}|%(?:\(\w+\))?[-+#\d.]*[a-z]")
_NON_FETCHING_CALLS = frozenset({"reload", "dir", "sorted", "list", "len", "callable"})


def may_spell(key: ast.expr | None, *names: str) -> bool:
    """Whether the key may evaluate to one of the names. None stands for every key."""
    return key is None or any(re.fullmatch(pattern_of(key, _ANY_WORD), name) for name in names)


def is_unknown_key(key: ast.expr | None) -> bool:
    """Whether no part of the key is known, so that it may be any name."""
    return may_spell(key, "")


@cached
def pattern_of(key: ast.expr, unknown: str) -> str:
    """A regular expression for the key, as far as its own file shows. `unknown` matches any other part."""
    return _pattern(key, unknown, frozenset())


def _pattern(key: ast.expr, unknown: str, entered: frozenset[ast.AST]) -> str:
    match key:
        case ast.Constant(value=text):
            return re.escape(str(text))
        case ast.JoinedStr(values=parts):
            return "".join(_pattern(part, unknown, entered) for part in parts)
        case ast.FormattedValue(value=value, format_spec=None):
            return _pattern(value, unknown, entered)
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            return _pattern(left, unknown, entered) + _pattern(right, unknown, entered)
        case (
            ast.BinOp(left=ast.Constant(value=str(text)), op=ast.Mod())
            | ast.Call(func=ast.Attribute(value=ast.Constant(value=str(text)), attr="format"))
        ):
            return unknown.join(map(re.escape, _PLACEHOLDER.split(text)))
        case ast.Name() if key not in entered and (values := _written_values(key)):
            return f"(?:{'|'.join(_pattern(value, unknown, entered | {key}) for value in values)})"
    return unknown


def _written_values(variable: ast.Name) -> list[ast.expr]:
    """The values that the variable is assigned or loops over. Empty if it may be anything else."""
    found: list[ast.expr] = []
    for binder in reaching(variable, variable.id).binders:
        match assigned_value(binder):
            case (value, ()):
                found.append(value)
            case (ast.Tuple(elts=items) | ast.List(elts=items), (_,)):
                found += items
            case _:
                return []
    return found


def local_uses(value: ast.expr) -> list[ast.expr]:
    """The value itself, or else the reads of the variable that it is assigned to."""
    target = sole_target(parent(value))
    return list(loads(target.id, scope_of(target))) if isinstance(target, ast.Name) else [value]


def is_passed_on(value: ast.expr) -> bool:
    """Whether the value is stored, returned or given to a call, rather than consumed on the spot."""
    if call := call_taking(value):
        return not is_only_looked_at(value) and last_name(call) not in _NON_FETCHING_CALLS
    above = parent(value)
    ends = (
        ast.Attribute | ast.Subscript | ast.Compare | ast.UnaryOp | ast.BinOp | ast.FormattedValue | ast.Expr
    )
    return not isinstance(above, ends) and getattr(above, "test", None) is not value
