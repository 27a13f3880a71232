"""The exact spans of the items in a list, where `ast` cannot tell them.

`ast` leaves out the parentheses around an item and has no node for `/` or `*`; LibCST has both.
"""

import ast
import itertools
from typing import Any

import libcst
from libcst.metadata import MetadataWrapper, PositionProvider

from codemods.findings import CannotFix, place
from codemods.source.decoding import split_lines, with_plain_newlines
from codemods.source.file import file_of

_Span = tuple[int, int]


def argument_spans(call: ast.Call, opening: int) -> list[_Span]:
    """The spans of the call's arguments. `opening` is the offset of its parenthesis."""
    statement, spans = _parse(call, opening, file_of(call).span(call)[1], "f", "")
    return [spans(item) for item in statement.body[0].value.args]


def entry_spans(table: ast.Dict) -> list[_Span]:
    """The spans of the dict's entries, each from key to value."""
    statement, spans = _parse(table, *file_of(table).span(table), "", "")
    return [spans(item) for item in statement.body[0].value.elements]


def parameter_spans(function: ast.FunctionDef | ast.AsyncFunctionDef, body_start: int) -> list[_Span]:
    """The spans of the function's parameters, with `/` and `*`. A `**kwargs` comes last."""
    statement, spans = _parse(function, file_of(function).span(function)[0], body_start, "", " pass")
    signature = statement.params
    parts = [*signature.posonly_params, signature.posonly_ind, *signature.params, signature.star_arg]
    parts += [*signature.kwonly_params, signature.star_kwarg]
    return [spans(part) for part in parts if isinstance(part, libcst.CSTNode)]


def _parse(at: ast.AST, start: int, end: int, prefix: str, suffix: str) -> tuple[Any, Any]:
    """The concrete statement for a piece of the file, and a function from its nodes to spans in the file."""
    piece = prefix + file_of(at).text[start:end] + suffix
    try:
        wrapper = MetadataWrapper(libcst.parse_module(with_plain_newlines(piece)), unsafe_skip_copy=True)
    except libcst.ParserSyntaxError:
        raise CannotFix(f"the syntax at {place(at)} cannot be edited") from None
    positions = wrapper.resolve(PositionProvider)
    line_starts = list(itertools.accumulate(map(len, split_lines(piece)), initial=start - len(prefix)))

    def spans(node: libcst.CSTNode) -> _Span:
        found = positions[node]
        begin = line_starts[found.start.line - 1] + found.start.column
        if isinstance(node, libcst.ParamSlash | libcst.ParamStar):
            return begin, begin + 1
        if isinstance(node, libcst.Param) and (
            last := node.default or (node.annotation and node.annotation.annotation)
        ):
            # A parameter's own position is that of its name.
            found = positions[last.rpar[-1] if last.rpar else last]
        return begin, line_starts[found.end.line - 1] + found.end.column

    return wrapper.module.body[0], spans
