"""The limits of every search, and the record of those that were hit.

A large project is first screened with tight limits, which may lose findings. Whatever is reported or
edited is worked out with the wide ones. Hitting a limit counts as a fact that the computation has used,
so the engine withholds any fix that rests on it, through however many queries.
"""

from __future__ import annotations

import ast
from enum import Enum
from pathlib import Path
from typing import NamedTuple

from codemods.analysis.answers import Cause, Gap
from codemods.source.facts import Facts
from codemods.source.file import file_of

LARGE_PROJECT_BYTES = 4_000_000


class Limit(Enum):
    """Each while screening, and otherwise."""

    BYTES = 1_000_000, 30_000_000
    """Of the files that are parsed in search of one name."""
    DEPTH = 5, 40
    """Of calls, or of terms inside terms."""
    TRAIL = 300, 20_000
    """The nodes on the trail of one value."""
    STEPS = 10_000, 200_000
    """Of one walk along control flow or through the call graph."""


class Overrun(NamedTuple):
    """A gap as text, because facts outlive trees."""

    path: Path
    text: str


class Budget:
    def __init__(self, facts: Facts, *, is_screening: bool) -> None:
        self._facts = facts
        self.is_screening = is_screening
        """Only then may a query take a shortcut without saying so."""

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
