"""Edits within statements, as ranges of the file's text."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass

from codemods.findings import CannotFix


@dataclass(frozen=True)
class Edit:
    """New text for the range from `start` to `end`."""

    start: int
    end: int
    text: str


def in_order(edits: Iterable[Edit]) -> list[Edit]:
    """The edits sorted by place; insertions at one place keep their order. Raises CannotFix on overlap."""
    ordered = sorted(dict.fromkeys(edits), key=lambda edit: (edit.start, edit.end))
    for one, following in itertools.pairwise(ordered):
        if following.start < one.end:
            raise CannotFix("two of its edits overlap")
    return ordered
