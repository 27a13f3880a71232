"""Numbers the objects that a run makes, and counts how deeply its calls nest."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any


def index_in(known: list[Any], item: Any) -> int:
    """The item's place in the list, by identity. A new item is appended."""
    if not any(other is item for other in known):
        known.append(item)
    return next(index for index, other in enumerate(known) if other is item)


@contextlib.contextmanager
def nested(depths: dict[str, int], what: str) -> Iterator[bool]:
    """Yields whether this is the outermost such call."""
    depths[what] += 1
    try:
        yield depths[what] == 1
    finally:
        depths[what] -= 1
