"""Compares two versions of a file statement by statement, which is how a run shows what it has reached."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from codemods.source.decoding import SourceError, decode
from codemods.source.diffing import line_changes
from codemods.source.file import parse

_BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DECLARATIONS = (ast.Import, ast.ImportFrom, ast.ClassDef)
_WITHOUT_CODE = (ast.Try, ast.Global, ast.Nonlocal)


class Statement(NamedTuple):
    kind: type[ast.stmt]
    code: str
    """Without its blocks, its layout and its comments."""
    depth: int
    block: tuple[int, str]
    line: int
    signs: range
    """The lines that show it to have run. For a function these are its body's; for `try:` there are none."""

    @property
    def is_declaration(self) -> bool:
        """Whether it runs even if nothing uses it."""
        return self.kind in _DECLARATIONS


def statements_of(data: bytes | None) -> list[Statement]:
    """The statements of a file in order; none if it is missing or is no Python."""
    try:
        return list(_within(parse(decode(data or b"")[0])[0], 0))
    except (SourceError, RecursionError):
        return []


def _within(owner: ast.AST, depth: int) -> Iterator[Statement]:
    for name in _BLOCKS:
        block = (getattr(owner, "lineno", 0), name)
        for node in getattr(owner, name, ()):
            is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
            if isinstance(node, ast.stmt) and not is_docstring:
                yield Statement(type(node), _code_of(node), depth, block, node.lineno, _signs_of(node))
            yield from _within(node, depth + 1)


def _code_of(node: ast.stmt) -> str:
    values = (value for name, value in ast.iter_fields(node) if name not in _BLOCKS)
    parts = (part for value in values for part in (value if isinstance(value, list) else [value]))
    return str([type(node), *(ast.dump(part) if isinstance(part, ast.AST) else part for part in parts)])


def _signs_of(node: ast.stmt) -> range:
    end = (node.end_lineno or node.lineno) + 1
    if isinstance(node, _FUNCTIONS):
        return range(node.body[0].lineno, end)
    if isinstance(node, _WITHOUT_CODE):
        return range(0)
    inner = (first.lineno for first in getattr(node, "body", ()))
    return range(node.lineno, max(node.lineno + 1, next(inner, end)))


def changed_statements(old: list[Statement], new: list[Statement]) -> dict[int, Statement]:
    """The new and the changed statements by index. A neighbour in its block stands for a deleted one."""
    kept, found = dict[int, int](), dict[int, Statement]()
    changes = line_changes(*([(s.depth, s.code) for s in version] for version in (old, new)))
    for tag, start, end, new_start, new_end in changes:
        if tag == "equal":
            kept.update(zip(range(start, end), range(new_start, new_end), strict=True))
        else:
            found.update((index, new[index]) for index in range(new_start, new_end) if new[index].signs)
    for start, end in ((start, end) for _, start, end, first, last in changes if first == last):
        gone = old[start]
        around = (i for i in (*range(end, len(old)), *range(start)[::-1]) if old[i].block == gone.block)
        for index in [kept[i] for i in around if i in kept and old[i].signs][:1]:
            near, is_idle = new[index], gone.kind in (*_FUNCTIONS, *_WITHOUT_CODE)
            signs = range(near.line, near.line + 1) if near.kind in _FUNCTIONS else near.signs
            found.setdefault(index, near._replace(kind=ast.Import if is_idle else gone.kind, signs=signs))
    return dict(sorted(found.items()))


def counterparts(old: list[Statement], new: list[Statement]) -> list[range]:
    """For each old statement, its index among the new ones, or those of the statements in its place."""
    changes = line_changes(*([s.code for s in version] for version in (old, new)))
    return [
        range(first + offset, first + offset + 1) if tag == "equal" else range(first, last)
        for tag, start, end, first, last in changes
        for offset in range(end - start)
    ]
