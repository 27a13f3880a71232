"""Finds the files that contain a word or a phrase."""

from bisect import bisect
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

from codemods.source.phrases import STAR, Members, Phrase, may_import_all
from codemods.source.searching import WORD, defined_in, find, words_in

_FEW_FILES = 30  # as many as are read more quickly than all the words


class Vocabulary:
    """The distinct words of each file, in one text that is a fifth the size of the files.

    A space stands on both sides of each word, so one kind of search finds words, their ends and their parts.
    """

    def __init__(self, contents: Mapping[Path, bytes]) -> None:
        self._paths, self._data = list(contents), list(contents.values())
        self._by_piece: dict[bytes, list[int]] = {}

    @cached_property
    def defined_names(self) -> set[str]:
        return {name for data in self._data for name in defined_in(data)}

    def containing(self, phrase: Phrase | Members) -> Iterator[Path]:
        """The files that have the phrase, read one at a time."""
        numbers: set[int] = set()
        for pieces in phrase.pieces:
            numbers |= self._with_all(pieces)
        return (self._paths[number] for number in sorted(numbers) if phrase.is_in(self._data[number]))

    def naming(self, word: bytes) -> list[Path]:
        """The files that have it as a whole word."""
        return [self._paths[n] for n in self._with_piece(b" %b " % word)] if WORD.fullmatch(word) else []

    def _with_all(self, pieces: list[bytes]) -> set[int]:
        """The numbers of the files that have all the pieces, and of a few more."""
        found = set(self._with_piece(pieces[0]) if pieces else range(len(self._paths)))
        for piece in pieces[1:]:
            if len(found) > _FEW_FILES:
                found.intersection_update(self._with_piece(piece))
        return found

    def _with_piece(self, piece: bytes) -> list[int]:
        if piece not in self._by_piece:
            (text, ends), found = self._words, []
            at = find(text, piece)
            while at >= 0:
                found.append(number := bisect(ends, at))
                at = find(text, piece, ends[number])
            self._by_piece[piece] = found
        return self._by_piece[piece]

    @cached_property
    def _words(self) -> tuple[bytearray, list[int]]:
        """The text, and where each file's words end in it."""
        text, ends = bytearray(), []
        for data in self._data:
            text += b" %b %b " % (b" ".join(words_in(data)), STAR * may_import_all(data))
            ends.append(len(text))
        return text, ends
