"""Folders that are not the project's own."""

import os
from pathlib import Path

ENVIRONMENT_MARKERS = frozenset({"pyvenv.cfg", "conda-meta"})
SKIPPED_FOLDERS = frozenset(
    {".git", ".codemod", ".hg", ".svn", ".venv", "venv", ".tox", ".nox", ".eggs", ".ipynb_checkpoints"}
    | {"__pycache__", "__pypackages__", "node_modules", "site-packages", "dist-packages"}
)


def is_foreign_folder(folder: Path) -> bool:
    """Whether the folder belongs to version control, a cache or an environment."""
    return folder.name in SKIPPED_FOLDERS or any(
        os.path.lexists(folder / marker) for marker in ENVIRONMENT_MARKERS
    )


def leads_to_foreign_folder(link: Path, target: Path) -> bool:
    """Whether following the link enters such a folder, as a link to an installed package does."""
    return not SKIPPED_FOLDERS.isdisjoint(set(target.parts) - set(link.parts))
