"""Replaces the files that share a fix: all of them, or none."""

import contextlib
import hashlib
import os
import shutil
from pathlib import Path

from codemods.engine.journal import FileChange, Group, write_new
from codemods.findings import display_path
from codemods.source.access import cause_of, move


class WriteError(Exception):
    pass


def content_of(path: Path) -> bytes | None:
    """The file's bytes, or None if it cannot be read."""
    try:
        return path.read_bytes()
    except OSError:
        return None


def why_unreadable(path: Path) -> str | None:
    """A message if the file is there and cannot be read."""
    try:
        path.open("rb").close()
    except PermissionError as error:
        return f"{display_path(path)} cannot be read: {cause_of(error)}"
    except OSError:
        pass
    return None


def replace_all(group: Group) -> None:
    """Replaces every file of the group, or none. Raises WriteError.

    Both versions are staged first, so that going back needs no room on the disk.
    """
    path = Path()
    try:
        for change in group:
            path = change.path
            if not os.access(path, os.W_OK) or not path.stat().st_mode & 0o222:
                raise PermissionError("it is read-only")
            _stage(path, "new", change.after)
            if len(group) > 1:
                _stage(path, "old", change.before)
        for change in group:
            path = change.path
            if path.is_symlink() or not path.exists() or path.read_bytes() != change.before:
                raise OSError("it was changed during the run")
            move(_beside(path, "new"), path)
    except BaseException as error:
        for change in group:
            _take_back(change)
        if isinstance(error, OSError):
            raise WriteError(f"{display_path(path)} was not written: {cause_of(error)}") from error
        raise
    finally:
        clear_staged(group)


def _take_back(change: FileChange) -> None:
    is_replaced = not _beside(change.path, "new").exists() and content_of(change.path) == change.after
    if is_replaced and _beside(change.path, "old").exists():
        with contextlib.suppress(OSError):  # the journal's recovery tries again
            move(_beside(change.path, "old"), change.path)


def clear_staged(group: Group) -> None:
    """Removes the temporary files of the group."""
    for change in group:
        for version in ("new", "old"):
            with contextlib.suppress(OSError):
                _beside(change.path, version).unlink()


def _beside(path: Path, version: str) -> Path:
    """The path of a staged version, which a later run can work out to clear up after a crash."""
    return path.with_name(f".codemod-{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:16]}.{version}")


def _stage(path: Path, version: str, data: bytes) -> None:
    staged = _beside(path, version)
    write_new(staged, data)
    with contextlib.suppress(PermissionError, AttributeError):  # only root gives files away; not on Windows
        os.chown(staged, path.stat().st_uid, path.stat().st_gid)
    shutil.copymode(path, staged)
