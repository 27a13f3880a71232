"""Gives a file's line ends back to a text that was changed without them."""

from collections.abc import Sequence

from codemods.source.decoding import split_lines
from codemods.source.diffing import line_changes


def with_line_ends_of(original: Sequence[str], text: str) -> str:
    """The text with the original's line ends. An added line ends like its neighbour."""
    old, new = ([line.rstrip("\r\n") for line in lines] for lines in (original, split_lines(text)))
    ends = [line[len(content) :] for line, content in zip(original, old, strict=True) if line != content]
    is_unfinished = len(ends) < len(old)
    ends = ends or ["\n"]
    result = []
    for _, start, end, new_start, new_end in line_changes(old, new):
        for offset, line in enumerate(new[new_start:new_end]):
            counterpart = max(0, min(start + offset, end - 1, len(ends) - 1))
            result.append(line + ends[counterpart])
    if is_unfinished and result:
        result[-1] = new[-1]
    return "".join(result)
