"""Reads which scripts git tracks from its index. Running git could run the repository's own hooks."""

import os
import re
from pathlib import Path

# In versions 2 and 3, a path follows two bytes of flags that hold its length.
_ENTRY = re.compile(rb"(?=\0([^\0])([^\0]+\.(?:py|ipynb))\0)", re.DOTALL)


def repository_of(folder: Path) -> Path | None:
    """The top of the git repository that holds the folder."""
    return next((above for above in (folder, *folder.parents) if (above / ".git").exists()), None)


def tracked_scripts(folder: Path) -> list[Path]:
    """The scripts and notebooks below the folder that git's index lists. Another layout of it gives none."""
    top = repository_of(folder)
    if top is None or not (index := _git_folder(top) / "index").is_file():
        return []
    entries = _ENTRY.findall(index.read_bytes())
    paths = (top / os.fsdecode(name) for length, name in entries if ord(length) == len(name))
    return [path for path in paths if path.is_relative_to(folder) and ".." not in path.parts]


def _git_folder(top: Path) -> Path:
    """The repository's own folder. In a worktree or a submodule, `.git` is a file that names it."""
    marker = top / ".git"
    if not marker.is_file():
        return marker
    return top / os.fsdecode(marker.read_bytes().removeprefix(b"gitdir:").strip())
