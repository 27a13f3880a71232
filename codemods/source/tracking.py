"""Reads which scripts git tracks from its index. Running git could run the repository's own hooks."""

import os
from pathlib import Path

_HEADER_BYTES, _STAT_BYTES, _HASH_BYTES = 12, 40, (20, 32)
_EXTENDED, _LENGTH = 0x4000, 0xFFF


def repository_of(folder: Path) -> Path | None:
    """The top of the git repository that holds the folder."""
    return next((above for above in (folder, *folder.parents) if (above / ".git").exists()), None)


def tracked_scripts(folder: Path) -> list[Path]:
    """The scripts and notebooks below the folder that git's index lists."""
    top = repository_of(folder)
    if top is None or not (index := _git_folder(top) / "index").is_file():
        return []
    data = index.read_bytes()
    names = next(filter(None, (_names_in(data, size) for size in _HASH_BYTES)), [])
    paths = (top / os.fsdecode(name) for name in names if name.endswith((b".py", b".ipynb")))
    return [path for path in paths if path.is_relative_to(folder) and ".." not in path.parts]


def _names_in(index: bytes, hash_bytes: int) -> list[bytes]:
    """The paths in an index of version 2, 3 or 4 (see gitformat-index); none for a wrong hash size."""
    names, name, start = [], b"", _HEADER_BYTES
    is_compressed = int.from_bytes(index[4:8]) == 4
    for _ in range(int.from_bytes(index[8:12])):
        at = start + _STAT_BYTES + hash_bytes
        flags = int.from_bytes(index[at : at + 2])
        at += 4 if flags & _EXTENDED else 2
        dropped = -1 if is_compressed else len(name)
        for byte in index[at : at + 3] if is_compressed else ():  # how much of the last path to drop
            dropped, at = (dropped + 1) << 7 | byte & 0x7F, at + 1
            if byte < 0x80:
                break
        end = index.find(b"\0", at)
        name = name[: len(name) - dropped] + index[at:end]
        if end < 0 or min(len(name), _LENGTH) != flags & _LENGTH:
            return []
        names.append(name)
        start = end + 1 if is_compressed else end + 8 - (end - start) % 8
    return names


def _git_folder(top: Path) -> Path:
    """The repository's own folder. In a worktree or a submodule, `.git` is a file that names it."""
    marker = top / ".git"
    if not marker.is_file():
        return marker
    return top / os.fsdecode(marker.read_bytes().removeprefix(b"gitdir:").strip())
