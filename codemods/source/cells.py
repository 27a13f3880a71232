"""A notebook's cells as one Python text, and back. Each code cell opens with a marker comment."""

import builtins
import keyword
import re
from collections.abc import Mapping

from codemods.source import magics
from codemods.source.decoding import SourceError, split_lines
from codemods.source.magics import unmasked

__all__ = ["cell_at", "joined", "split", "stay_whole", "unmasked"]

# It has the indentation of the whole cell, and outranks a first comment that looks like a coding line.
_MARKER = re.compile(r"^# %% codemod cell (\d+) \(([ \t]*)\) coding: utf-8\n", re.MULTILINE)
_NAME_IN_CODE = re.compile(r"(?<![\w.])(\w+)(?:\.\w|[(\[]| *=)|(?:[(\[=]|\bimport |\bas ) *(\w+)|(\w+)\)")
_WRITES_SCRIPT = re.compile(r"%%(?:writefile|file) +(?:-\S+ +)*(\S+\.py)$")
_NOT_THE_AUTHORS = {*keyword.kwlist, *dir(builtins)}


def joined(cells: Mapping[int, str]) -> tuple[str, list[str]]:
    """The cells as one Python text, and why any of them is left out.

    `cells` has each code cell's source by its number. A cell that cannot run is no part of the program,
    unless it may be one with a typing mistake.
    """
    parts, left_out = [], []
    for number, source in cells.items():
        if _MARKER.search(source) or magics.has_mask(source):
            raise SourceError(f"cell {number} holds text that this tool uses as a marker")
        indent, dedented = _dedented(source)
        try:
            code = magics.masked(dedented)
        except magics.CellError as error:
            cause = f"syntax error in cell {number}, {error}"
            others = "\n".join(other for at, other in cells.items() if at != number)
            if "\0" in source or _names_in_code(source) & set(re.findall(r"\w+", others)):
                raise SourceError(cause) from None
            code = magics.hidden(dedented)
            left_out.append(f"{cause}; that cell is left out")
        if (script := _WRITES_SCRIPT.match(magics.cell_magic(source) or "")) and "optim" in source:
            left_out.append(f"cell {number} is not analysed; it writes {script[1]}, so check that file")
        newline = "\r\n" if "\r\n" in source or source.endswith("\r") else "\n"
        parts.append(f"# %% codemod cell {number} ({indent}) coding: utf-8\n{code}{newline}")
    return "".join(parts), left_out


def split(text: str) -> dict[int, str]:
    """The source of each cell by its number; the inverse of `joined`."""
    return {
        number: _indented(re.sub(r"\r?\n\Z", "", unmasked(code)), indent)
        for number, indent, code in _parts(text)
    }


def stay_whole(before: str, after: str) -> bool:
    """Whether an edit has left the same cells, each still a program of its own with its magics intact."""
    if _MARKER.findall(before) != _MARKER.findall(after) or (after and not _MARKER.match(after)):
        return False
    pairs = zip(_parts(before), _parts(after), strict=True)
    return all(old == new or _survives_round_trip(old, new) for (*_, old), (*_, new) in pairs)


def cell_at(lines: list[str], line: int) -> tuple[int, int]:
    """The number of the notebook cell that holds the line, and the line of its marker."""
    markers = ((_MARKER.match(lines[index]), index + 1) for index in reversed(range(min(line, len(lines)))))
    return next((int(found[1]), number) for found, number in markers if found)


def _parts(text: str) -> list[tuple[int, str, str]]:
    _, *parts = _MARKER.split(text)
    return list(zip(map(int, parts[::3]), parts[1::3], parts[2::3], strict=True))


def _survives_round_trip(old: str, new: str) -> bool:
    """Whether the edited code, read again from its cell, would be the same code."""
    source = unmasked(new)
    if magics.has_mask(source) or magics.cell_magic(source) != magics.cell_magic(unmasked(old)):
        return False
    try:
        return magics.masked(source).split() == new.split() and not magics.first_error(new)
    except magics.CellError:
        return False


def _dedented(source: str) -> tuple[str, str]:
    """The indentation of the cell's first line, and the source without it, as IPython runs it."""
    lines = split_lines(source)
    filled = [line for line in lines if line.strip()]
    indent = filled[0][: -len(filled[0].lstrip(" \t"))] if filled else ""
    if not all(line.startswith(indent) for line in filled):
        return "", source
    return indent, "".join(line.removeprefix(indent) if line.strip() else line for line in lines)


def _indented(source: str, indent: str) -> str:
    return "".join(indent + line if line.strip() else line for line in split_lines(source))


def _names_in_code(source: str) -> set[str]:
    """The identifiers that are used as in code, rather than in a sentence or a shell command."""
    names = ("".join(groups) for groups in _NAME_IN_CODE.findall(source))
    return set(filter(str.isidentifier, names)) - _NOT_THE_AUTHORS
