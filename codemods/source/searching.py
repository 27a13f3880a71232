"""Searches in the bytes of one file."""

import re
from collections.abc import Callable, Iterator

import stringzilla

find: Callable[..., int] = stringzilla.find
"""`bytes.find`, with vector instructions: ten times as fast over a large project."""

WORD = re.compile(rb"[\w\x80-\xff]+")
_DEFINITIONS = [re.compile(word + rb"[ \t]+([\w\x80-\xff]+)") for word in (b"def", b"class")]
_PROSE = re.compile(rb"[ \t]*(#|>>>)")
_IN_WORDS = frozenset(filter(WORD.match, (bytes([byte]) for byte in range(256))))
_ALL_ELSE_TO_SPACES = bytes(byte if bytes([byte]) in _IN_WORDS else ord(" ") for byte in range(256))


def words_in(data: bytes) -> set[bytes]:
    return set(data.translate(_ALL_ELSE_TO_SPACES).split())


def defined_in(data: bytes) -> set[str]:
    """The names that follow `def` or `class`."""
    return {name.decode(errors="replace") for pattern in _DEFINITIONS for name in pattern.findall(data)}


def offsets_of(piece: bytes, data: bytes) -> Iterator[int]:
    at = find(data, piece)
    while at >= 0:
        yield at
        at = find(data, piece, at + 1)


def whole_words(word: bytes, data: bytes) -> Iterator[int]:
    """The offsets at which the word stands with no letter or digit on either side."""
    for at in offsets_of(word, data):
        end = at + len(word)
        if data[end : end + 1] not in _IN_WORDS and data[at - 1 : at] not in _IN_WORDS:
            yield at


def has_word(word: bytes, data: bytes) -> bool:
    return next(whole_words(word, data), None) is not None


def is_prose(data: bytes, start: int) -> bool:
    """Whether the line that starts here is a comment or a doctest's."""
    return _PROSE.match(data, start) is not None


def line_start(data: bytes, at: int) -> int:
    start = data.rfind(b"\n", 0, at) + 1
    return max(start, data.rfind(b"\r", start, at) + 1)
