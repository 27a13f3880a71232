"""Unified diffs: a patch in the files' own bytes, and diffs of code for people to read."""

import io
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from click import style

from codemods.engine.plan import Plan
from codemods.findings import display_path
from codemods.report.text import printable
from codemods.source import cells
from codemods.source.decoding import decode_any, split_lines
from codemods.source.diffing import Change, line_changes
from codemods.source.notebook import is_notebook

_NEEDS_QUOTING = re.compile(rb'[\x00-\x1f"\\\x7f]')
_CONTEXT = 3
_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def patch_lines(plan: Plan) -> Iterator[bytes]:
    """The plan as a unified diff that `git apply` accepts."""
    for change in map(plan.change_of, sorted(plan.contents)):
        name = os.fsencode(display_path(change.path))
        yield from (b"--- " + _header(b"a/" + name) + b"\n", b"+++ " + _header(b"b/" + name) + b"\n")
        # git and patch split at LF alone, as reading binary lines does.
        for line in _hunks(io.BytesIO(change.before).readlines(), io.BytesIO(change.after).readlines()):
            yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def readable_diff(path: Path, before: bytes, after: bytes) -> Iterator[str]:
    """A coloured diff of a file's code; for a notebook, cell by cell."""
    texts = [decode_any(data)[0] for data in (before, after)]
    name = printable(display_path(path))
    parts = {name: texts}
    if is_notebook(path):
        old, new = map(cells.split, texts)
        parts = {f"{name}:cell {n}": [old[n], new[n]] for n in old if old[n] != new[n]}
    for title, versions in parts.items():
        yield style(title, bold=True)
        lines = ([line.rstrip("\r\n").encode() for line in split_lines(text)] for text in versions)
        for line in _hunks(*lines):
            yield style(printable(line.decode().rstrip("\n")), fg=_COLOURS.get(line[:1].decode()))


def _hunks(old: Sequence[bytes], new: Sequence[bytes]) -> Iterator[bytes]:
    groups: list[list[Change]] = []
    for change in line_changes(old, new):
        if change[0] != "equal":
            if groups and change[1] - groups[-1][-1][2] <= 2 * _CONTEXT:
                groups[-1].append(change)
            else:
                groups.append([change])
    for group in groups:
        lead, tail = min(_CONTEXT, group[0][1]), min(_CONTEXT, len(old) - group[-1][2])
        at, end = group[0][1] - lead, group[-1][2] + tail
        yield b"@@ -%b +%b @@\n" % (_range(at, end), _range(group[0][3] - lead, group[-1][4] + tail))
        for _, start, stop, new_start, new_stop in group:
            yield from (b" " + line for line in old[at:start])
            yield from (b"-" + line for line in old[start:stop])
            yield from (b"+" + line for line in new[new_start:new_stop])
            at = stop
        yield from (b" " + line for line in old[at:end])


def _range(start: int, end: int) -> bytes:
    return b"%d" % end if end - start == 1 else b"%d,%d" % (start + (end > start), end - start)


def _header(name: bytes) -> bytes:
    if _NEEDS_QUOTING.search(name):
        return b'"' + _NEEDS_QUOTING.sub(lambda found: b"\\%03o" % found[0][0], name) + b'"'
    return name + b"\t" if b" " in name else name
