"""Jupyter notebooks: their code as one Python text, and that code put back with no other byte changed."""

import codecs
import json
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from codemods.source import cells
from codemods.source.decoding import SourceError

_Span = tuple[int, int]
_BETWEEN = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder(strict=False)
_SKIPPER = json.JSONDecoder(strict=False, object_pairs_hook=len)
"""Finds where a value ends, and frees each picture as soon as it has passed it."""
_WITHOUT_OUTPUTS = json.JSONDecoder(
    strict=False, object_hook=lambda members: members | {"outputs": None, "attachments": None}
)


def is_notebook(path: Path) -> bool:
    """Whether the path is that of a Jupyter notebook."""
    return str(path).endswith(".ipynb")


class Notebook:
    """A notebook's bytes, and its code cells as one Python text."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        code, self.left_out = cells.joined(_code_cells(data))
        try:
            self.code = code.encode()
        except UnicodeEncodeError:
            raise SourceError("a cell holds half of a surrogate pair") from None

    def with_code(self, code: bytes) -> bytes:
        """The notebook's bytes with this code in its cells, less the cells that it leaves empty."""
        old, new = (cells.split(version.decode()) for version in (self.code, code))
        emptied = self.emptied_by(code)
        edited = [number for number, source in new.items() if source != old[number] and number not in emptied]
        text, only_ascii = _bytewise(self.data), self.data.isascii()
        pieces = dict.fromkeys(_spans_to_remove(text, emptied), b"")
        for number, (start, end) in source_spans(text, edited).items():
            pieces[start, end] = _formatted_like(
                self.data[start:end].decode(), new[number], only_ascii
            ).encode()
        del text  # as large as the notebook
        parts: list[bytes | memoryview] = []
        whole, kept_from = memoryview(self.data), 0
        for (start, end), piece in sorted(pieces.items()):
            parts += (whole[kept_from:start], piece)
            kept_from = end
        return b"".join([*parts, whole[kept_from:]])

    def emptied_by(self, code: bytes) -> list[int]:
        """The numbers of the cells that hold something now, and nothing in this code."""
        old, new = (cells.split(version.decode()) for version in (self.code, code))
        return [number for number, source in new.items() if not _is_empty(old[number]) and _is_empty(source)]


def _is_empty(source: str) -> bool:
    """Whether it is blank, or has only a cell magic such as `%%time`, which IPython refuses with no body."""
    return re.fullmatch(r"\s*(%%.*\s*)?", source) is not None


def source_spans(text: str, numbers: Iterable[int]) -> dict[int, _Span]:
    """Where the sources of these cells stand in the notebook's JSON, in order."""
    listed = _cell_spans(text)
    return {number: _member(text, listed[number - 1][0], "source") for number in sorted(numbers)}


def _cell_spans(text: str) -> list[_Span]:
    return list(_values(text, _member(text, text.index("{"), "cells")[0]))


def _spans_to_remove(text: str, numbers: Collection[int]) -> Iterator[_Span]:
    """Where these cells stand, each with one of the commas beside it."""
    listed = _cell_spans(text) if numbers else []
    last_kept = max((number for number in range(1, len(listed) + 1) if number not in numbers), default=0)
    for number in numbers:
        start, end = listed[number - 1]
        if number < last_kept:
            yield start, listed[number][0]
        else:
            yield listed[number - 2][1] if number > 1 else start, end


def _bytewise(data: bytes) -> str:
    """One character for each byte, which keeps the JSON's structure. With one emoji, each would take four."""
    return data.decode("latin-1")


def _code_cells(data: bytes) -> dict[int, str]:
    """The source of each code cell by its number, which counts every kind of cell from 1."""
    if not data or data.isspace():  # as editors create a new notebook
        return {}
    try:
        text = _bytewise(data)
        document = _WITHOUT_OUTPUTS.decode(text.removeprefix(_bytewise(codecs.BOM_UTF8)))
        metadata = document.get("metadata") or {}
        info, kernel = metadata.get("language_info") or {}, metadata.get("kernelspec") or {}
        language = info.get("name") or kernel.get("language") or "python"
        numbered = enumerate(document["cells"] if language.lower().startswith("python") else (), 1)
        numbers = [number for number, cell in numbered if cell["cell_type"] == "code"]
        spans = source_spans(text, numbers).items() if numbers else ()
        return {number: "".join(_DECODER.decode(data[start:end].decode())) for number, (start, end) in spans}
    except (ValueError, RecursionError) as error:
        raise SourceError(f"is not valid JSON: {error}") from None
    except (KeyError, TypeError, AttributeError):
        raise SourceError("is not a notebook of format 4") from None


def _values(text: str, opening: int) -> Iterator[_Span]:
    """The items of the array, or the keys and values of the object, that opens here."""
    end = opening + 1
    while (gap := _BETWEEN.match(text, end)) and text[gap.end()] not in "]}":
        end = _SKIPPER.raw_decode(text, gap.end())[1]
        yield gap.end(), end


def _member(text: str, opening: int, key: str) -> _Span:
    spans = list(_values(text, opening))
    pairs = zip(spans[::2], spans[1::2], strict=True)
    return {_DECODER.decode(text[start:end]): value for (start, end), value in pairs}[key]


def _formatted_like(old: str, source: str, only_ascii: bool) -> str:
    """The source as JSON in the layout of the old one. Unchanged lines keep their escapes."""
    if not old.startswith("["):
        return json.dumps(source, ensure_ascii=only_ascii)
    spans = list(_values(old, 0))
    if not source or not spans:
        return json.dumps([source] if source else [], ensure_ascii=only_ascii)
    spellings = {_DECODER.decode(old[start:end]): old[start:end] for start, end in spans}
    opening, closing = old[: spans[0][0]], old[spans[-1][1] :]
    separator = old[spans[0][1] : spans[1][0]] if len(spans) > 1 else f",{opening[1:]}"
    lines = re.findall(r"[^\n]*\n|[^\n]+", source)
    items = (spellings.get(line) or json.dumps(line, ensure_ascii=only_ascii) for line in lines)
    return opening + separator.join(items) + closing
