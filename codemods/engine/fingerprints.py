"""Identifies a finding's code whatever its place and layout. Baselines store this, so it must not change."""

import ast
import hashlib
from collections.abc import Iterator
from typing import Any

from codemods.findings import Location
from codemods.source.file import SourceFile
from codemods.source.requirements import is_requirements

_BLOCKS = ("body", "handlers", "orelse", "finalbody", "cases")
_LEFT_OUT = {"ctx", "kind", "type_comment", "type_params", "type_ignores"}
_OPERATORS = (ast.operator, ast.boolop, ast.unaryop, ast.cmpop)


def fingerprint(file: SourceFile, location: Location) -> tuple[str, str]:
    """A digest of the statement or header at the location, and the dotted name of the scope around it."""
    start = (location.line, location.column - 1)
    nesting = list(_nesting(file, file.tree, start))
    definitions = (n for n in nesting if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef))
    aliases = [alias for alias in _aliases(nesting[-1]) if _holds(file, alias, start)] if nesting else []
    return _digest(file, nesting[-1] if nesting else file.tree, aliases), ".".join(
        n.name for n in definitions
    )


def possible_digests(file: SourceFile) -> set[str]:
    """The digests that any finding in the file could have."""
    nodes = (file.tree, *file.statements, *file.nodes(ast.ExceptHandler, ast.match_case))
    return {_digest(file, node, taken) for node in nodes for taken in ([], *([a] for a in _aliases(node)))}


def _aliases(node: ast.AST) -> list[ast.alias]:
    return node.names if isinstance(node, ast.Import | ast.ImportFrom) else []


def _digest(file: SourceFile, node: ast.AST, aliases: list[ast.alias]) -> str:
    if is_requirements(file.path) and isinstance(node, ast.stmt):
        words = ["".join(file.text[slice(*file.span(node))].split())]
    elif _aliases(node):  # import sorters join, split and reorder the names
        words = [getattr(node, "module", None) or "", *(alias.name for alias in aliases)]
    else:
        words = list(_words(node))
    return hashlib.sha256(" ".join(words).encode(errors="backslashreplace")).hexdigest()[:12]


def _nesting(file: SourceFile, outer: ast.AST, start: tuple[int, int]) -> Iterator[ast.AST]:
    """The statements and clauses that hold the position, outermost first."""
    for node in (node for block in _BLOCKS for node in getattr(outer, block, ())):
        if _holds(file, node, start):
            yield node
            yield from _nesting(file, node, start)
            return


def _holds(file: SourceFile, node: Any, position: tuple[int, int]) -> bool:
    is_case = isinstance(node, ast.match_case)
    first = node.pattern if is_case else next(iter(getattr(node, "decorator_list", ())), node)
    last = node.body[-1] if is_case else node
    if not first.lineno <= position[0] <= last.end_lineno:
        return False
    end = (last.end_lineno, file.column(last.end_lineno, last.end_col_offset))
    return (first.lineno, file.column(first.lineno, first.col_offset)) <= position < end


def _words(node: object) -> Iterator[str]:
    """The names, values and operators in order. The kinds of nodes differ between releases of Python."""
    if isinstance(node, str):
        yield node
    elif isinstance(node, ast.Constant):
        yield ascii(node.value)
    elif isinstance(node, _OPERATORS):
        yield type(node).__name__
    elif isinstance(node, list):
        yield from (word for item in node for word in _words(item))
    elif isinstance(node, ast.AST) and not isinstance(node, ast.JoinedStr):  # an old Python sees it masked
        fields = (
            f for f in node._fields if f not in _LEFT_OUT and (isinstance(node, ast.expr) or f not in _BLOCKS)
        )
        yield from _words([getattr(node, field, None) for field in fields])
