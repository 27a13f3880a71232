"""The record of an apply, from which it is undone, or rolled back after a crash.

It lives in `.codemod/` at the project's root. Later releases have to read every version of it:

    {"version": 1, "groups": [[{"path": ..., "before": ..., "after": ...}]]}

A group holds the files that share a fix. Paths are relative to the root, and contents are in base64.
"""

import base64
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from codemods.findings import display_path
from codemods.source.access import cause_of, move

FOLDER = ".codemod"
_VERSION = 1


class JournalError(Exception):
    pass


@dataclass(frozen=True)
class FileChange:
    """The stored bytes of one file, before and after an apply."""

    path: Path
    before: bytes
    after: bytes


Group = Sequence[FileChange]


class Journal:
    """The `.codemod/` folder of one project."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.folder = root / FOLDER
        self.last = self.folder / "last-apply.json"
        self.pending = self.folder / "in-progress.json"
        """The same record while its files are being replaced."""

    def has_record(self) -> bool:
        return self.last.exists() or self.pending.exists()

    def stamp(self) -> tuple[int, ...] | None:
        """A value that changes whenever a run has written to the project."""
        try:
            status = self.last.stat()
        except OSError:
            return None
        return status.st_ino, status.st_ctime_ns, status.st_mtime_ns  # on Windows, ctime is the creation

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Holds the project's lock, and makes the folder if it is missing."""
        from filelock import FileLock  # only runs that write need it

        if self.folder.is_symlink():
            raise JournalError(f"{display_path(self.folder)} is a link; remove it")
        self.folder.mkdir(exist_ok=True)
        with FileLock(self.folder / "lock"):
            ignore = self.folder / ".gitignore"
            if not ignore.is_file() or not ignore.stat().st_size:
                write_new(ignore, b"*\n", 0o666)
            yield

    def begin(self, groups: Sequence[Group]) -> None:
        """Records the groups on disk as in progress, before any file is replaced."""

        def entry(change: FileChange) -> dict[str, str]:
            before, after = (base64.b64encode(data).decode() for data in (change.before, change.after))
            return {"path": change.path.relative_to(self.root).as_posix(), "before": before, "after": after}

        document = {"version": _VERSION, "groups": [list(map(entry, group)) for group in groups]}
        draft = self.folder / "draft.json"
        write_new(draft, json.dumps(document).encode())
        move(draft, self.pending)
        _flush_folder(self.folder)

    def read(self, path: Path) -> list[Group]:
        """The groups in a record. Raises JournalError if it is unusable."""
        try:
            document = json.loads(path.read_bytes())
            if document["version"] != _VERSION:
                raise JournalError(f"{display_path(path)} was written by a newer release; use that one")
            return [[self._change(path, entry) for entry in group] for group in document["groups"]]
        except OSError as error:
            raise JournalError(f"{display_path(path)} cannot be read: {cause_of(error)}") from None
        except (ValueError, KeyError, TypeError):
            raise JournalError(f"{display_path(path)} is damaged; delete it to go on") from None

    def _change(self, record: Path, entry: dict[str, str]) -> FileChange:
        path = self.root / entry["path"]
        if not Path(os.path.realpath(path)).is_relative_to(self.root):
            cause = f"names {entry['path']}, which lies outside the project"
            raise JournalError(f"{display_path(record)} {cause}; delete the record to go on")
        before, after = (base64.b64decode(entry[key], validate=True) for key in ("before", "after"))
        return FileChange(path, before, after)


def find_journal(start: Path) -> Journal | None:
    """The journal to undo: the nearest from this folder upwards, or else the last one used nearby.

    An undo counts as use, so that a second one does not go on to another project.
    """
    above = [start, *start.parents]
    top = next((index for index, folder in enumerate(above) if (folder / ".git").exists()), len(above))
    outer = [journal for journal in map(Journal, above[: top + 1]) if journal.folder.is_dir()]
    if outer and outer[0].has_record():
        return outer[0]
    below = (path for pattern in ("*", "*/*") for path in start.glob(f"{pattern}/{FOLDER}") if path.is_dir())
    journals = [*outer, *(Journal(path.parent) for path in below)]
    last_used = max(journals, key=lambda journal: journal.folder.stat().st_mtime_ns, default=None)
    return last_used if last_used and last_used.has_record() else None


def write_new(path: Path, data: bytes, mode: int = 0o600) -> None:
    """Writes and flushes a new file, or leaves none. A link in its place is replaced, not followed."""
    path.unlink(missing_ok=True)
    try:
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
    except BaseException:
        path.unlink(missing_ok=True)
        raise


def _flush_folder(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
