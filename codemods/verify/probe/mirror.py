"""A private view of the file system, made of links to the real one and opened up where it is written to.

The real `/a/b` appears as `TOP/a/b`. Nothing is copied but a file that is about to be changed in place.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
import posix
import stat
from collections.abc import Iterator
from pathlib import Path

_CHUNK = 1 << 20
_NOT_FILES = ("/dev/", "/proc/", "/sys/")


# `redirection` patches `os`, so this module goes to `posix`, which `os` is built on.
def _mode(path: str, *, follow: bool = False) -> int:
    try:
        return posix.stat(path, follow_symlinks=follow).st_mode
    except OSError:
        return 0


class Mirror:
    def __init__(self, top: Path) -> None:
        self.top = top
        self._top = str(top)
        if not _mode(self._top):
            posix.mkdir(self._top)
            self._link_entries("/", self._top)

    def holds(self, path: str) -> bool:
        return path.startswith(self._top + "/")

    def of(self, path: str) -> str:
        absolute = path if path.startswith("/") else f"{posix.getcwd()}/{path}"
        absolute = os.path.normpath(absolute)
        return absolute if self.holds(absolute) else self._top + absolute

    def original(self, path: str) -> str:
        return path.removeprefix(self._top)

    def is_foreign(self, path: str) -> bool:
        """Devices and the run's own scratch files are used as they are."""
        return path.startswith((*_NOT_FILES, f"{self.top.parent}/")) and not self.holds(path)

    def is_own_link(self, entry: str) -> bool:
        """Whether the entry merely stands for the real one, and is no link of the user's."""
        return stat.S_ISLNK(_mode(entry)) and posix.readlink(entry) == self.original(entry)

    def is_opened_up(self, folder: str) -> bool:
        """Whether the folder's mirror is a folder of its own, which may differ from the real one."""
        current = self._top
        for part in self.original(self.of(folder)).strip("/").split("/"):
            current += f"/{part}"
            if not stat.S_ISDIR(_mode(current)):
                return False
        return True

    def opened_up(self, folder: str) -> str:
        """The folder's mirror, with every linked folder on the way to it replaced by a folder of links."""
        current = self._top
        with self._drafting() as draft:
            for part in self.original(self.of(folder)).strip("/").split("/"):
                current += f"/{part}"
                if stat.S_ISLNK(_mode(current)) and stat.S_ISDIR(_mode(current, follow=True)):
                    target = os.path.normpath(Path(current).parent / posix.readlink(current))
                    if not self.holds(target):
                        posix.mkdir(draft)
                        self._link_entries(target, draft)
                        posix.unlink(current)
                        posix.rename(draft, current)
        return current

    @contextlib.contextmanager
    def _drafting(self) -> Iterator[str]:
        """Ranks share the mirror, so they take turns, and finish an entry at this path before it shows."""
        lock = posix.open(self._top, os.O_RDONLY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield f"{self._top}.draft"
        finally:
            fcntl.flock(lock, fcntl.LOCK_UN)  # closing is not enough if another thread has forked
            posix.close(lock)

    @staticmethod
    def _link_entries(real: str, folder: str) -> None:
        try:
            names = posix.listdir(real)
        except OSError:
            return
        for name in names:
            posix.symlink(f"{real.rstrip('/')}/{name}", f"{folder}/{name}")

    def entry(self, path: str) -> str:
        """Where to create, rename or delete the path."""
        folder, _, name = self.of(path).rpartition("/")
        return f"{self.opened_up(folder) if self.holds(folder) else folder}/{name}"

    def writable(self, path: str, *, keep_content: bool) -> str:
        """Where to write the file, with no link left to the real one."""
        entry = self.entry(path)
        with self._drafting() as draft:
            mode, is_link = _mode(entry, follow=True), stat.S_ISLNK(_mode(entry))
            if is_link and not mode:
                posix.unlink(entry)
            elif is_link and stat.S_ISREG(mode):
                source = posix.open(entry, os.O_RDONLY) if keep_content else None
                copy = posix.open(draft, os.O_WRONLY | os.O_CREAT, stat.S_IMODE(mode) | stat.S_IWUSR)
                while source is not None and (chunk := posix.read(source, _CHUNK)):
                    posix.write(copy, chunk)
                posix.close(copy)
                if source is not None:
                    posix.close(source)
                posix.rename(draft, entry)
        return entry
