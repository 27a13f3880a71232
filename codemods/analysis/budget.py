"""The limits of every search, and the record of those that were hit.

A large project is first screened with tight limits, which may lose findings. Whatever is reported or
edited is worked out with the wide ones. Hitting a limit counts as a fact that the computation has used,
so the engine withholds any fix that rests on it, through however many queries.
"""

import ast
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from enum import Enum
from pathlib import Path
from typing import NamedTuple

from codemods.analysis.answers import Cause, Gap
from codemods.source.file import file_of
from codemods.source.snapshot import Snapshot

_LARGE_PROJECT_BYTES = 4_000_000
_FEW_FILES, _FEW_QUESTIONS = 8, 20


class Limit(Enum):
    """Each while screening, and otherwise."""

    BYTES = 1_000_000, _LARGE_PROJECT_BYTES
    """Of the files that are parsed in search of one name."""
    DEPTH = 5, 40
    """Of calls, or of terms inside terms."""
    TRAIL = 300, 5_000
    """The nodes on the trail of one value."""
    SLICE = 2_000, 200_000
    """The expressions that one value is computed from."""
    FAMILY = 0, 200
    """The related classes whose instances are followed together."""
    SIDE_QUESTIONS = 0, 1_000
    """About code out of sight. Past this many, each further one may lead to only a few others."""
    STEPS = 10_000, 200_000
    """Of one walk along control flow or through the call graph."""


def is_large(size: int) -> bool:
    """For a project or a package, by its bytes of Python."""
    return size > _LARGE_PROJECT_BYTES


class Overrun(NamedTuple):
    """A gap as text, because facts outlive trees."""

    path: Path
    text: str


class Budget:
    def __init__(self, snapshot: Snapshot, *, is_screening: bool) -> None:
        self._snapshot = snapshot
        self._facts = snapshot.facts
        self._open = self._asked = self._last_allowed = 0
        self.is_screening = is_screening
        """Only then may a query take a shortcut without saying so."""

    @property
    def allows_side_question(self) -> bool:
        return not self._open or self._asked < self._last_allowed

    @contextmanager
    def side_question(self) -> Iterator[None]:
        """Counts a question about code out of sight."""
        self._asked += 1
        if not self._open:
            self._last_allowed = max(self.allowance(Limit.SIDE_QUESTIONS), self._asked + _FEW_QUESTIONS)
        self._open += 1
        try:
            yield
        finally:
            self._open -= 1

    @property
    def calls_for_screening(self) -> bool:
        return not self.is_screening and is_large(self._snapshot.size)

    def is_much(self, paths: Collection[Path]) -> bool:
        """Whether screening would not read them all for one name."""
        return len(paths) > _FEW_FILES and self._snapshot.size_of(paths) > Limit.BYTES.value[0]

    def allowance(self, limit: Limit) -> int:
        return int(limit.value[not self.is_screening])

    def exceeds(self, limit: Limit, amount: int, at: ast.AST) -> bool:
        """Whether the search has to stop at this node. If so, no fix can rest on its result."""
        if amount <= self.allowance(limit):
            return False
        if not self.is_screening:
            self._facts.use_as_gap(Overrun(file_of(at).path, str(Gap(Cause.BUDGET, at))))
        return True

    def overruns(self, used: int) -> list[Overrun]:
        """Those among a computation's facts."""
        return [fact for fact in self._facts.gaps_among(used) if isinstance(fact, Overrun)]
