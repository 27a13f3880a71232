"""Finds the files that contain a word, without reading through them all again for each word."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import chain, repeat
from pathlib import Path

_WORD = re.compile(rb"[\w\x80-\xff]+")
_SHELVES = 200  # few enough for a byte to number
_LINES_PER_PIECE = 200
_DEFINITIONS = [re.compile(word + rb"[ \t]+([\w\x80-\xff]+)") for word in (b"def", b"class")]
_PROSE = re.compile(rb"[ \t]*(#|>>>)")
_WIDEST_GAP = 200
_ALL_ELSE_TO_SPACES = bytes(byte if _WORD.match(bytes([byte])) else ord(" ") for byte in range(256))


class Vocabulary:
    def __init__(self, contents: Mapping[Path, bytes]) -> None:
        self._paths = list(contents)
        self._contents = list(contents.values())
        self._per_shelf = len(contents) // _SHELVES + 1
        self._shelves: dict[bytes, bytearray] = defaultdict(bytearray)
        """Neighbouring files share most of their words, so they are indexed together."""
        self.defined_names: set[str] = set()
        for shelf, start in enumerate(range(0, len(contents), self._per_shelf)):
            words = set[bytes]()
            for text in _distinct_lines(self._contents[start : start + self._per_shelf]):
                words.update(text.translate(_ALL_ELSE_TO_SPACES).split())
                self.defined_names |= defined_in(text)
            # Appends the shelf to each word's list, at the speed of C.
            deque(map(bytearray.append, map(self._shelves.__getitem__, words), repeat(shelf)), maxlen=0)
        self._words = b" %b " % b" ".join(self._shelves)

    def containing(self, needle: bytes) -> list[Path]:
        """The files that have it on a line other than a comment or a doctest's."""
        shelves = set(range(_SHELVES))
        # Each word in the needle narrows the search, and is whole on any side that is not the needle's end.
        for word in _WORD.finditer(needle):
            piece = b" " * (word.start() > 0) + word[0] + b" " * (word.end() < len(needle))
            shelves &= self._with_piece(piece)
        return [path for path, data in self._files_on(sorted(shelves)) if is_in_code(needle, data)]

    def naming(self, word: bytes) -> Iterator[Path]:
        """The files that have it as a whole word."""
        return (path for path, data in self._files_on(self._shelves.get(word, ())) if has_word(word, data))

    def _files_on(self, shelves: Iterable[int]) -> Iterator[tuple[Path, bytes]]:
        for shelf in shelves:
            part = slice(shelf * self._per_shelf, (shelf + 1) * self._per_shelf)
            yield from zip(self._paths[part], self._contents[part], strict=True)

    def _with_piece(self, piece: bytes) -> set[int]:
        words, found, end = self._words, set[int](), 0
        while (at := words.find(piece, end)) >= 0:
            start, end = words.rfind(b" ", 0, at + 1) + 1, words.find(b" ", at + len(piece) - 1)
            found.update(self._shelves[words[start:end]])
        return found


def words_in(data: bytes) -> set[bytes]:
    return set(data.translate(_ALL_ELSE_TO_SPACES).split())


def defined_in(data: bytes) -> set[str]:
    """The names that follow `def` or `class`."""
    return {name.decode(errors="replace") for pattern in _DEFINITIONS for name in pattern.findall(data)}


def _distinct_lines(files: Iterable[bytes]) -> Iterator[bytes]:
    """In pieces, whose words fit in the processor's cache."""
    lines = list(dict.fromkeys(chain.from_iterable(data.split(b"\n") for data in files)))
    return (b"\n".join(lines[at : at + _LINES_PER_PIECE]) for at in range(0, len(lines), _LINES_PER_PIECE))


def is_in_code(needle: bytes, data: bytes) -> bool:
    at = data.find(needle)
    while at >= 0:
        if not is_prose(data, line_start(data, at)):
            return True
        at = data.find(needle, at + 1)
    return False


def has_word(word: bytes, data: bytes) -> bool:
    at = data.find(word)
    if at < 0:
        return False
    end = at + len(word)
    if not _WORD.match(data, end) and not (at and _WORD.match(data, at - 1)):
        return True
    return _as_whole_word(word).search(data, end) is not None


@cache
def _as_whole_word(word: bytes) -> re.Pattern[bytes]:
    """With the word first, which lets the search skip ahead."""
    return re.compile(rb"%b(?![\w\x80-\xff])(?<![\w\x80-\xff]%b)" % (re.escape(word), re.escape(word)))


def has_attribute(name: bytes, data: bytes) -> bool:
    """Whether the name follows a dot, on a line other than a comment or a doctest's."""
    for found in _as_whole_word(name).finditer(data):
        at = found.start()
        if data[max(at - _WIDEST_GAP, 0) : at].rstrip(b" \t\r\n\\").endswith(b"."):
            if not is_prose(data, line_start(data, at)):
                return True
    return False


def is_prose(data: bytes, start: int) -> bool:
    """Whether the line that starts here is a comment or a doctest's."""
    return _PROSE.match(data, start) is not None


def line_start(data: bytes, at: int) -> int:
    start = data.rfind(b"\n", 0, at) + 1
    return max(start, data.rfind(b"\r", start, at) + 1)
