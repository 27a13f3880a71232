"""One parsed file: its text, its tree, and indexes into both."""

import ast
import contextlib
import itertools
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from codemods.source.decoding import SourceError, decode, decode_any, split_lines, with_plain_newlines
from codemods.source.lexing import Lexeme, comments_and_strings
from codemods.source.masking import masked
from codemods.source.requirements import as_statements, is_requirements

_DEEPEST_CHAIN = 2000
_DEFINITIONS = frozenset({ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef})
_NOT_ENTERED = _DEFINITIONS | {ast.Name, ast.Constant}
_LINE_NUMBERS: list[int] = []
"""The parser gives each node two integers of its own, which take a sixth of a tree's memory."""


@cache
def _child_fields(kind: type[ast.AST]) -> tuple[str, ...]:
    """The fields that hold child nodes, last first.

    CPython shares operators and contexts between all trees, so they can have no parent.
    """
    skipped = {"ctx", "op", "ops", "kind", "attr", "arg", "type_comment", "id"}
    return tuple(field for field in reversed(kind._fields) if field not in skipped)


def _tree_of(text: str) -> ast.Module:
    """Its tree, even if all of it is indented, as code that was copied out of a function is."""
    try:
        return ast.parse(text)
    except IndentationError:
        with contextlib.suppress(SyntaxError):
            match ast.increment_lineno(ast.parse(f"if 1:\n{text}"), -1).body:
                case [ast.If(body=body, orelse=[])]:
                    return ast.Module(body, [])
        raise


def parse(text: str) -> tuple[ast.Module, str]:
    """The tree, and the text that the running Python made it from."""
    plain, hint = with_plain_newlines(text), ""
    try:
        with warnings.catch_warnings(action="ignore"):
            try:
                return _tree_of(plain), plain
            except SyntaxError as first:
                hint = " (Python 2?)" if first.msg.startswith("Missing parentheses") else ""
                plain = masked(plain)
                return _tree_of(plain), plain
    except SyntaxError as error:
        raise SourceError(f"syntax error on line {error.lineno}: {error.msg}{hint}") from None
    except (RecursionError, MemoryError):
        raise SourceError("is nested too deeply for Python's parser") from None


class SourceFile:
    """A file's bytes, text and tree, with its nodes indexed by name, attribute and type."""

    def __init__(self, path: Path, data: bytes, fact: int = 0) -> None:
        self.path = path
        self.fact = fact
        """The bit that stands for its content among a project's `Facts`."""
        self.data = data
        is_code = not is_requirements(path)
        text, self.encoding = decode(data) if is_code else decode_any(data)
        self.tree, parsed = parse(text if is_code else as_statements(with_plain_newlines(text)))
        # Most files are never quoted or edited, and one emoji makes a text four times the size of its bytes.
        self._parsed_text = None if parsed == text else parsed
        self.names: dict[str, list[ast.Name]] = defaultdict(list)
        self.attributes: dict[str, list[ast.Attribute]] = defaultdict(list)
        self._by_type: dict[type, list[Any]] = defaultdict(list)
        self._runs_with: dict[ast.AST, list[ast.AST]] = {}
        vars(self.tree).update(_parent=None, _file=self)
        _LINE_NUMBERS.extend(range(len(_LINE_NUMBERS), parsed.count("\n") + 2))
        self._link_and_index(self.tree)
        self._check_depth()

    def _check_depth(self) -> None:
        """Raises SourceError if the tree is too deep to analyse.

        Only chains of operators, calls or `elif` can be deep; the parser limits brackets and blocks.
        """
        if max(map(len, self._runs_with.values())) <= _DEEPEST_CHAIN:
            return
        kinds = (ast.BinOp, ast.If, ast.IfExp, ast.Attribute)
        for chain in (nodes for kind in kinds if len(nodes := self._by_type[kind]) > _DEEPEST_CHAIN):
            depths: dict[ast.AST | None, int] = {}
            for node in chain:
                above = parent(node)
                depths[node] = 1 + (depths.get(above) or depths.get(above and parent(above), 0))
            if max(depths.values()) > _DEEPEST_CHAIN:
                raise SourceError(f"is nested deeper than the limit of {_DEEPEST_CHAIN} levels")

    def _link_and_index(self, top: ast.AST) -> None:
        # Every node of every parsed file passes through here, so the commonest kinds take short cuts.
        pending: list[Any] = [top]
        visited = self._runs_with[top] = []
        push, pop, visit = pending.append, pending.pop, visited.append
        names, by_type, numbers = self.names, self._by_type, _LINE_NUMBERS
        name, attribute, constant, node_type = ast.Name, ast.Attribute, ast.Constant, ast.AST
        while pending:
            node = pop()
            visit(node)
            kind: type = type(node)
            if line := getattr(node, "lineno", 0):
                node.lineno, node.end_lineno = numbers[line], numbers[node.end_lineno]
            if kind is name:
                names[node.id].append(node)
            elif kind in _DEFINITIONS and node is not top:
                node._file = self
                self._link_and_index(node)
            elif kind is attribute:
                by_type[kind].append(node)
                self.attributes[node.attr].append(node)
                node.value._parent = node
                push(node.value)
            else:
                by_type[kind].append(node)
                for field in () if kind is constant else _child_fields(kind):
                    value = getattr(node, field)
                    if type(value) is list:
                        for child in reversed(value):
                            if isinstance(child, node_type):
                                child._parent = node  # type: ignore[attr-defined]
                                push(child)
                    elif isinstance(value, node_type):
                        value._parent = node  # type: ignore[attr-defined]
                        push(value)

    def discard(self) -> None:
        """Frees the tree at once. Its cycles would keep it until a collection, which visits every tree."""
        for nodes in self._runs_with.values():
            for node in nodes:
                vars(node).clear()
        vars(self).clear()

    @cached_property
    def text(self) -> str:
        return self.data.decode(self.encoding)

    @property
    def parsed_text(self) -> str:
        """The text that the tree was made from, with plain line ends and any masks."""
        return self.text if self._parsed_text is None else self._parsed_text

    @property
    def is_indented(self) -> bool:
        """Whether all of it is, so that it is a fragment of some larger program."""
        return bool(self.tree.body and self.tree.body[0].col_offset)

    def nodes(self, *types: type) -> list[Any]:
        """All nodes of these types. Names are in `names`."""
        return [node for kind in types for node in self._by_type.get(kind, ())]

    @cached_property
    def statements(self) -> list[ast.stmt]:
        return self.nodes(*(kind for kind in self._by_type if issubclass(kind, ast.stmt)))

    @cached_property
    def lines(self) -> list[str]:
        return split_lines(self.text)

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *itertools.accumulate(map(len, self.lines))]

    def column(self, line: int, byte_offset: int) -> int:
        """The column in code points, for an offset in UTF-8 bytes as `ast` gives it."""
        text = self.lines[line - 1]
        return byte_offset if text.isascii() else len(text.encode()[:byte_offset].decode())

    def span(self, node: Any) -> tuple[int, int]:
        """The node's start and end, as offsets in `text`."""
        start = self.line_starts[node.lineno - 1] + self.column(node.lineno, node.col_offset)
        end = self.line_starts[node.end_lineno - 1] + self.column(node.end_lineno, node.end_col_offset)
        return start, end

    def marks_around(self, surrounded: Iterable[tuple[ast.AST, str, str]]) -> dict[int, str]:
        """By offset, the text that puts each prefix and suffix around its node, nested as the nodes are."""
        marks: dict[int, str] = defaultdict(str)
        spans = [(self.span(node), prefix, suffix) for node, prefix, suffix in surrounded]
        for (start, end), prefix, suffix in sorted(spans, key=lambda each: each[0][1] - each[0][0]):
            marks[start] = prefix + marks[start]
            marks[end] += suffix
        return marks

    @cached_property
    def lexemes(self) -> list[Lexeme]:
        return comments_and_strings(self.parsed_text)

    @cached_property
    def comments(self) -> dict[int, str]:
        """Comment text by line number."""
        return {found.line: found.text.rstrip() for found in self.lexemes if found.is_comment}

    @cached_property
    def quote(self) -> str:
        """The quote character that most one-line strings here use."""
        strings = (found.text for found in self.lexemes if not found.is_comment)
        closers = [text[-1] for text in strings if not text.endswith(('"""', "'''"))]
        return "'" if closers.count("'") > closers.count('"') else '"'


def parent(node: ast.AST) -> ast.AST | None:
    """The node that directly contains this one; None for a module."""
    return getattr(node, "_parent", None)


def children_last_first(node: ast.AST) -> list[ast.AST]:
    found: list[ast.AST] = []
    kind: type = type(node)
    for field in _child_fields(kind):
        value = getattr(node, field)
        if type(value) is list:
            found += [child for child in reversed(value) if isinstance(child, ast.AST)]
        elif isinstance(value, ast.AST):
            found.append(value)
    return found


def without_nested_bodies(top: ast.AST) -> list[ast.AST]:
    """The node and all inside it, in source order, short of what is inside nested definitions."""
    if type(top) in _DEFINITIONS or (type(top) is ast.Module and hasattr(top, "_file")):
        return file_of(top)._runs_with[top]
    found: list[ast.AST] = []
    pending = [top]
    while pending:
        node = pending.pop()
        found.append(node)
        if type(node) not in _NOT_ENTERED:
            pending += children_last_first(node)
    return found


def ancestors(node: ast.AST) -> Iterator[ast.AST]:
    """The nodes that contain this one, innermost first."""
    above = getattr(node, "_parent", None)
    while above is not None:
        yield above
        above = above._parent


def file_of(node: Any) -> SourceFile:
    """The file whose tree the node is in."""
    found: SourceFile | None = getattr(node, "_file", None)
    if found is None:
        found = node._file = file_of(node._parent)
    return found


def fact_about(subject: Any) -> int:
    """The fact bit of a file, or of a node's file; 0 for anything else."""
    if isinstance(subject, ast.AST):
        return file_of(subject).fact if hasattr(subject, "_parent") else 0
    return subject.fact if type(subject) is SourceFile else 0


def code_of(node: ast.AST) -> str:
    """The node's source code as its author wrote it, on one line."""
    file = file_of(node)
    start, end = file.span(node)
    text = file.text[start:end]
    if "\n" not in text and "\r" not in text:
        return text
    is_masked = with_plain_newlines(text) not in file.parsed_text
    return f"({with_plain_newlines(text)})" if is_masked else ast.unparse(node)


def spliced(node: ast.AST, replacements: Mapping[ast.AST, str]) -> str:
    """The node's source code, line breaks included, with other code for some of its parts."""
    file, pieces = file_of(node), []
    start, end = file.span(node)
    for part in sorted(replacements, key=file.span):
        first, last = file.span(part)
        pieces += [file.text[start:first], replacements[part]]
        start = last
    return with_plain_newlines("".join([*pieces, file.text[start:end]]))
