"""Which lines differ between two versions of a file, in time that grows with the file and no faster."""

import difflib
from collections.abc import Hashable, Sequence

Change = tuple[str, int, int, int, int]
"""As in difflib: "equal" or another tag, then the ranges in the old and the new lines."""

_WINDOW = 1000
_ANCHOR = 4


def line_changes(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Change]:
    """The runs of equal and of changed lines, as difflib's opcodes.

    difflib is quadratic on repetitive code, so it is given one window after each difference.
    """
    changes: list[Change] = []
    i = j = 0
    while i < len(old) or j < len(new):
        same = 0
        while i + same < len(old) and j + same < len(new) and old[i + same] == new[j + same]:
            same += 1
        steps = [("equal", 0, same, 0, same)] if same else _next_difference(old, new, i, j)
        for tag, start, end, new_start, new_end in steps:
            if tag == "equal" and changes and changes[-1][0] == tag:
                _, first, _, new_first, _ = changes.pop()
                changes.append((tag, first, i + end, new_first, j + new_end))
            else:
                changes.append((tag, i + start, i + end, j + new_start, j + new_end))
        i, j = changes[-1][2], changes[-1][4]
    return changes


def _next_difference(old: Sequence[Hashable], new: Sequence[Hashable], i: int, j: int) -> list[Change]:
    """The changes up to the nearest place where several lines agree again."""
    one, other = old[i : i + _WINDOW], new[j : j + _WINDOW]
    seen: dict[tuple[Hashable, ...], int] = {}
    seen_in_other: dict[tuple[Hashable, ...], int] = {}
    ends = len(one), len(other)
    for offset in range(max(ends)):
        run, other_run = tuple(one[offset : offset + _ANCHOR]), tuple(other[offset : offset + _ANCHOR])
        seen.setdefault(run, offset)
        seen_in_other.setdefault(other_run, offset)
        if len(run) == _ANCHOR and run in seen_in_other:
            ends = offset, seen_in_other[run]
            break
        if len(other_run) == _ANCHOR and other_run in seen:
            ends = seen[other_run], offset
            break
    return list(difflib.SequenceMatcher(None, one[: ends[0]], other[: ends[1]], autojunk=False).get_opcodes())
