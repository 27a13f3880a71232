"""Finds the files that contain a word."""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import repeat
from pathlib import Path

from codemods.source.phrases import Members, Phrase
from codemods.source.searching import WORD, defined_in, find, has_word, words_in

_SEARCHES_WORTH_AN_INDEX = 500  # it takes the time of 250 to build, and twice the memory of the files


class Vocabulary:
    """Searches all files for a word, and builds an index once many searches make that pay."""

    def __init__(self, contents: Mapping[Path, bytes]) -> None:
        self._files = list(contents.items())
        self._by_piece: dict[bytes, list[tuple[Path, bytes]]] = {}
        self._named: set[bytes] = set()

    @cached_property
    def defined_names(self) -> set[str]:
        return {name for _, data in self._files for name in defined_in(data)}

    def containing(self, phrase: Phrase | Members) -> list[Path]:
        return [path for path, data in self._with_piece(phrase.anchor) if phrase.is_in(data)]

    def naming(self, word: bytes) -> Iterator[Path]:
        """The files that have it as a whole word."""
        if not WORD.fullmatch(word):
            return iter(())
        self._named.add(word)
        if len(self._named) > _SEARCHES_WORTH_AN_INDEX:
            return iter(self._index.get(word, ()))
        return (path for path, data in self._with_piece(word) if has_word(word, data))

    def _with_piece(self, piece: bytes) -> list[tuple[Path, bytes]]:
        if piece not in self._by_piece:
            self._by_piece[piece] = [file for file in self._candidates(piece) if find(file[1], piece) >= 0]
        return self._by_piece[piece]

    def _candidates(self, piece: bytes) -> list[tuple[Path, bytes]]:
        """The files to search: only those with `Adam`, once they are known, may have `FusedAdam`."""
        known = self._by_piece.items() if len(self._files) > len(self._by_piece) else ()
        return min((files for part, files in known if part in piece), key=len, default=self._files)

    @cached_property
    def _index(self) -> dict[bytes, list[Path]]:
        found: dict[bytes, list[Path]] = defaultdict(list)
        for path, data in self._files:
            # Appends the path to each word's list, at the speed of C.
            deque(map(list.append, map(found.__getitem__, words_in(data)), repeat(path)), maxlen=0)
        return found
