"""A file's import statements, read from its bytes. Text in a string may pass for one; none is missed."""

import re
from typing import NamedTuple

from codemods.source.searching import find, is_prose, line_start, offsets_of, words_in

_IMPORT = re.compile(rb"import\b(?:[^(#\r\n]*+)(?:\((?:[^)#]++|#[^\r\n]*+)*\)[^\r\n]*+)?")
_STAR = re.compile(rb"import\s*\*")
_COMMENT = re.compile(r"#[^\r\n]*")
_COMMENT_OR_CONTINUATION = re.compile(rb"#[^\r\n]*|\\(?:\r\n|\r|\n)")  # a comment continues no line
_STATEMENT = re.compile(r"(?:\bfrom\b([.\t ]*)([\w.\t ]*?))?\bimport\b[ \t\f]*(\([\w\s,]*\)|[^;\r\n]*)")
_ITEM = re.compile(r"([\w.]+|\*)(?:\s+as\s+(\w+))?")


class Import(NamedTuple):
    """One name that an import statement binds."""

    module: str
    level: int
    name: str | None
    """None for `import module`."""
    renamed: str | None


def imported_words(data: bytes) -> set[bytes]:
    """The words in the file's import statements, with `*` for a star import."""
    code = _import_lines(data)
    return words_in(code) | ({b"*"} if _STAR.search(code) else set())


def imports_in(data: bytes) -> list[Import]:
    found = []
    for statement in _STATEMENT.finditer(_COMMENT.sub("", _import_lines(data).decode(errors="replace"))):
        dots, source, items = statement.groups()
        for name, renamed in _ITEM.findall(items):
            if source is None:
                found.append(Import(name, 0, None, renamed or None))
            else:
                found.append(Import("".join(source.split()), dots.count("."), name, renamed or None))
    return found


def _import_lines(data: bytes) -> bytes:
    if find(data, b"\\\n") >= 0 or find(data, b"\\\r") >= 0:
        data = _COMMENT_OR_CONTINUATION.sub(b" ", data)
    lines, end = [], 0
    for at in offsets_of(b"import", data):
        # A comment's parenthesis may never close, so its match could cover real statements.
        if (
            at >= end
            and not is_prose(data, start := line_start(data, at))
            and (found := _IMPORT.match(data, at))
        ):
            end = found.end()
            lines.append(data[start:end])
    return b"\n".join(lines)
