"""Notes which facts about a project a computation has used, so that it need not be repeated after an edit."""

from collections.abc import Callable, Hashable, Mapping
from pathlib import Path
from typing import TypeVar

_Result = TypeVar("_Result")


class Facts:
    """Records which facts are used: the contents of files, and the results of searches.

    Each fact has a bit, and a set of them is an int.
    """

    def __init__(self) -> None:
        self.used = 0
        self._bits: dict[Hashable, int] = {}
        self._gaps: dict[Hashable, int] = {}

    def use(self, fact: Hashable) -> int:
        """Records a use of the fact, and returns its bit."""
        bit = self._bits.get(fact)
        if bit is None:
            bit = self._bits[fact] = 1 << len(self._bits)
        self.used |= bit
        return bit

    def used_by(self, computation: Callable[[], _Result]) -> tuple[_Result, int]:
        """Runs it, and returns its result with the facts that it has used."""
        outer, self.used = self.used, 0
        try:
            return computation(), self.used
        finally:
            self.used |= outer

    def use_as_gap(self, fact: Hashable) -> None:
        """Records the fact that a search gave up."""
        self._gaps[fact] = self.use(fact)

    def gaps_among(self, used: int) -> list[Hashable]:
        """The searches that gave up, among a set of used facts."""
        return [fact for fact, bit in self._gaps.items() if bit & used]

    def bit_of(self, fact: Hashable) -> int:
        """The fact's bit, or 0 if nothing has used it."""
        return self._bits.get(fact, 0)


class Contents(dict[Path, bytes]):
    """The bytes of each file. Looking one up counts as a use of that fact."""

    def __init__(self, contents: Mapping[Path, bytes], facts: Facts) -> None:
        super().__init__(contents)
        self._facts = facts

    def __getitem__(self, path: Path) -> bytes:
        self._facts.use(path)
        return super().__getitem__(path)
