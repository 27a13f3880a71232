"""Reads and writes the file that lists a project's known findings.

git merges two changes only if an unchanged line stands between them. So each entry has a numbered line
above it, which stays when the entry goes, and a new entry takes a free place that its content picks.
"""

import contextlib
import os
import re
import shutil
import unicodedata
import zlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from codemods.engine.journal import write_new
from codemods.findings import display_path
from codemods.source.access import cause_of, move
from codemods.source.decoding import SourceError, decode_any, split_lines

VERSION = 1
_HEAD = (
    f"codemod baseline, version {VERSION}",
    "# Known findings, which `codemod check` leaves out: file, pass, digest of the statement, scope.",
    "# The numbered lines keep changes apart, so that git can merge them.",
)
_VERSION_LINE = re.compile(r"codemod baseline, version (\d{1,9})")
_ENTRY = re.compile(r"(\S+)\s+(\S+)\s+([0-9a-f]{12}|-)(?:\s+([^\s#]+))?(?:\s+#.*)?")
_PLACE = re.compile(r"#\d+")
_CONFLICT = re.compile(r"([<=>|])\1{6,}(?: .*)?")
_SPARE_PLACES = 100


class BaselineError(Exception):
    pass


class Entry(NamedTuple):
    path: str
    """From the top of the project, as `portable` gives it."""
    pass_name: str
    digest: str
    scope: str
    """It only tells equal statements of one file apart, so code may move between functions."""

    def line(self) -> str:
        return " ".join((_escaped(self.path), *self[1:])).rstrip()


def portable(path: str) -> str:
    """The relative path as every system spells it."""
    return unicodedata.normalize("NFC", path.replace("\\", "/").removeprefix("./"))


def _escaped(path: str) -> str:
    return "".join(c if c.isprintable() and c not in " %#" else quote(os.fsencode(c)) for c in path)


def _entry_on(line: str) -> Entry | None:
    found = None if line.startswith("#") else _ENTRY.fullmatch(line)
    if found is None:
        return None
    return Entry(portable(unquote(found[1], errors="surrogateescape")), found[2], found[3], found[4] or "")


class BaselineFile:
    """The lines of a baseline. Raises BaselineError.

    A file that is to be rewritten may have a merge conflict, of which both sides count.
    """

    def __init__(self, path: Path, *, may_be_new: bool = False, may_conflict: bool = False) -> None:
        self.path = path
        self._text = self._read(may_be_new)
        lines = [line.strip() for line in split_lines(self._text)] if self._text.strip() else []
        self._lines = [line for line in lines if not _CONFLICT.fullmatch(line)]
        if may_be_new and not lines:
            self._lines = list(_HEAD)
        self._check_version()
        for number, line in enumerate(lines, 1):
            if _CONFLICT.fullmatch(line):
                if not may_conflict:
                    raise self._error("has a merge conflict, which `--prune-baseline` resolves", number)
            elif line and not (line.startswith("#") or _VERSION_LINE.fullmatch(line) or _entry_on(line)):
                raise self._error(f"expected a file, a pass and a digest, not {line[:80]!r}", number)
        self.entries = Counter(filter(None, map(_entry_on, self._lines)))

    def _read(self, may_be_new: bool) -> str:
        try:
            if self.path.exists() and not self.path.is_file() and not self.path.is_fifo():
                raise self._error("is not a file")
            return decode_any(self.path.read_bytes())[0]
        except FileNotFoundError:
            if may_be_new:
                return ""
            raise self._error(
                "there is no such baseline; `codemod check --write-baseline FILE` makes one"
            ) from None
        except OSError as error:
            raise self._error(f"cannot be read: {cause_of(error)}") from None
        except SourceError as error:
            raise self._error(f"is not a baseline: {error}") from None

    def _check_version(self) -> None:
        versions = [int(found[1]) for found in map(_VERSION_LINE.fullmatch, self._lines) if found]
        if not versions:
            raise self._error(f"is not a baseline: it lacks the line {_HEAD[0]!r}")
        for version in set(versions) - {VERSION}:
            advice = "; upgrade torch-codemods" * (version > VERSION)
            raise self._error(f"has format version {version}, and this release reads {VERSION}{advice}")

    def _error(self, message: str, line: int | None = None) -> BaselineError:
        return BaselineError(f"{display_path(self.path)}:{f'{line}:' if line else ''} {message}")

    def update(self, dropped: Counter[Entry], added: Sequence[Entry]) -> None:
        """Rewrites the file in one step. Its other lines, and their ends, stay."""
        lines, dropped = [], dropped.copy()
        # Adding comes first, since another branch may be pruning the same entry from a place that this frees.
        for line in _with_entries(self._lines, [entry.line() for entry in added]) if added else self._lines:
            if (entry := _entry_on(line)) and dropped[entry]:
                dropped[entry] -= 1
            else:
                lines.append(line)
        newline = "\r\n" if "\r\n" in self._text else "\n"
        text = newline.join([*lines, ""])
        if text != self._text:
            self._replace(text.encode())
        self._text, self._lines, self.entries = text, lines, Counter(filter(None, map(_entry_on, lines)))

    def _replace(self, data: bytes) -> None:
        target = self.path.resolve()
        staged = target.with_name(f".codemod-{os.getpid()}.baseline")
        try:
            write_new(staged, data, 0o666)
            with contextlib.suppress(FileNotFoundError):
                shutil.copymode(target, staged)
            move(staged, target)
        except OSError as error:
            raise self._error(f"was not written: {cause_of(error)}") from None
        finally:
            with contextlib.suppress(OSError):
                staged.chmod(0o600)  # Windows deletes no read-only file
                staged.unlink()


def _with_entries(lines: list[str], new: Sequence[str]) -> list[str]:
    """The lines with the new ones in a run of free places. Two branches seldom pick the same."""
    free, start = _free_places(lines), 0
    if len(free) < len(new):
        last = max((int(line[1:]) for line in lines if _PLACE.fullmatch(line)), default=0)
        lines = [*lines, *(f"#{last + number + 1}" for number in range(len(new) + _SPARE_PLACES))]
        free = _free_places(lines)
    else:
        start = zlib.crc32(new[0].encode()) % (len(free) - len(new) + 1)
    placed = dict(zip(free[start:], new, strict=False))
    return [
        each
        for index, line in enumerate(lines)
        for each in (line, *([placed[index]] if index in placed else []))
    ]


def _free_places(lines: Sequence[str]) -> list[int]:
    is_place = [_PLACE.fullmatch(line) is not None for line in lines]
    return [index for index in range(len(lines) - 1) if is_place[index] and is_place[index + 1]]
