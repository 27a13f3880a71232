"""Edits within statements, as ranges of the file's text."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass

from codemods.findings import CannotFix


@dataclass(frozen=True)
class Edit:
    start: int
    end: int
    text: str


def in_order(edits: Iterable[Edit]) -> list[Edit]:
    """Sorted; insertions at one place keep the order they were asked for in."""
    ordered = sorted(dict.fromkeys(edits), key=lambda edit: (edit.start, edit.end))
    for one, following in itertools.pairwise(ordered):
        if following.start < one.end:
            raise CannotFix("two of its edits overlap")
    return ordered
