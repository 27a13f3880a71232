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
_FEW_FILES, _FEW_QUERIES = 8, 20


class Limit(Enum):
    """The limits of searches, each as a pair: while screening, and in the full analysis."""

    BYTES = 1_000_000, _LARGE_PROJECT_BYTES
    """The size of the files that are parsed in search of one name."""
    DEPTH = 5, 40
    """The depth of calls, or of terms inside terms."""
    TRAIL = 300, 5_000
    """The nodes on the trail of one value."""
    SLICE = 2_000, 200_000
    """The expressions that one value is computed from."""
    FAMILY = 0, 200
    """The related classes whose instances are followed together."""
    UNSEEN_QUERIES = 0, 1_000
    """The queries about unseen code. Past this many, each further one may lead to only a few others."""
    STEPS = 10_000, 200_000
    """The steps of one walk along control flow or through the call graph."""


def is_large(size: int) -> bool:
    """Whether a project or a package with this many bytes of Python needs screening."""
    return size > _LARGE_PROJECT_BYTES


class Overrun(NamedTuple):
    """The record of a limit that was hit. It holds text, because facts outlive trees."""

    path: Path
    text: str


class Budget:
    """Applies the limits to one program, and records each overrun among its facts."""

    def __init__(self, snapshot: Snapshot, *, is_screening: bool) -> None:
        self._snapshot = snapshot
        self._facts = snapshot.facts
        self._open = self._asked = self._last_allowed = 0
        self.is_screening = is_screening
        """Only then may a query take a shortcut without saying so."""

    @property
    def allows_unseen_query(self) -> bool:
        """Whether another query about unseen code may start."""
        return not self._open or self._asked < self._last_allowed

    @contextmanager
    def unseen_query(self) -> Iterator[None]:
        """Counts one query about unseen code, for as long as it runs."""
        self._asked += 1
        if not self._open:
            self._last_allowed = max(self.allowance(Limit.UNSEEN_QUERIES), self._asked + _FEW_QUERIES)
        self._open += 1
        try:
            yield
        finally:
            self._open -= 1

    @property
    def needs_screening(self) -> bool:
        """Whether the project is so large that it is first searched under tight limits."""
        return not self.is_screening and is_large(self._snapshot.size)

    def is_too_much_to_screen(self, paths: Collection[Path]) -> bool:
        """Whether these files are more than screening reads in search of one name."""
        return len(paths) > _FEW_FILES and self._snapshot.size_of(paths) > Limit.BYTES.value[0]

    def allowance(self, limit: Limit) -> int:
        """The value that the limit has for this program."""
        return int(limit.value[not self.is_screening])

    def exceeds(self, limit: Limit, amount: int, at: ast.AST) -> bool:
        """Whether the search has to stop at this node. If so, no fix can rest on its result."""
        if amount <= self.allowance(limit):
            return False
        if not self.is_screening:
            self._facts.use_as_gap(Overrun(file_of(at).path, str(Gap(Cause.BUDGET, at))))
        return True

    def overruns(self, used: int) -> list[Overrun]:
        """The limits that a computation has hit, given the facts that it used."""
        return [fact for fact in self._facts.gaps_among(used) if isinstance(fact, Overrun)]
