"""Walks a project's folders, and finds the ignored and linked modules that its code imports."""

import contextlib
import os
import re
import stat
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from codemods.source.folders import (
    ENVIRONMENT_MARKERS,
    SKIPPED_FOLDERS,
    is_foreign_folder,
    leads_to_foreign_folder,
)
from codemods.source.ignoring import Rules, inherited_rules, is_ignored, rules_in
from codemods.source.surroundings import SETTINGS_SUFFIXES, Surroundings
from codemods.source.tracking import tracked_scripts

_COMMAND_FOLDERS = ("bin", "scripts", "tools")
_PYTHON_SHEBANG = re.compile(rb"#!.*\bpython(?!2)")
_MOST_JSON_SETTINGS = 200  # a folder with more holds a data set
_MOST_GLANCED, _MOST_GLANCED_IN_ONE = 1000, 100  # entries; an ignored folder may hold a data set
_JUNCTION_TAG = 0xA0000003


def _is_link(path: Path) -> bool:
    """Whether it is a symbolic link, or a junction, which is the usual link to a folder on Windows."""
    try:
        status = path.lstat()
    except (OSError, ValueError):
        return False
    return stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == _JUNCTION_TAG


def real(path: Path) -> Path:
    """The target of a link that exists, or else the path itself."""
    return Path(os.path.realpath(path)) if _is_link(path) and path.exists() else path


class Walker:
    """Lists source files, and notes the links, settings files and ignored modules on the way."""

    def __init__(self) -> None:
        self.unlisted: dict[Path, str] = {}
        """The folders that could not be listed, with the cause."""
        self.ignored: dict[Path, None] = {}
        """The folders, scripts and notebooks that a `.gitignore` has kept out of a walk."""
        self._passed_over: dict[Path, None] = {}
        self._links: dict[Path, Path] = {}
        self._settings_files: dict[Path, None] = {}

    @property
    def surroundings(self) -> Surroundings:
        return Surroundings(self._links, list(self._settings_files))

    def sources(self, top: Path) -> Iterator[Path]:
        """The scripts and notebooks below the folder that git would track."""
        yield from self._walk(top, inherited_rules(top), is_top=True)
        # A pattern such as `models/` often matches code that was added in spite of it.
        for path in tracked_scripts(top) if self._passed_over else ():
            is_passed_over = any(above in self._passed_over for above in (path, *path.parents))
            if is_passed_over and SKIPPED_FOLDERS.isdisjoint(path.relative_to(top).parts) and path.is_file():
                yield path

    def _walk(self, folder: Path, rules: Rules, *, is_top: bool = False) -> Iterator[Path]:
        entries = self._entries(folder)
        if not ENVIRONMENT_MARKERS.isdisjoint(entries):
            if not is_top:
                return
            # `python -m venv .` makes the project itself an environment, with foreign folders inside.
            entries = {name: entry for name, entry in entries.items() if name not in ("bin", "Scripts")}
        if ".gitignore" in entries:
            rules += rules_in(folder, ".gitignore")
        self._note_settings(folder, [name for name in entries if name.endswith(SETTINGS_SUFFIXES)])
        for name, entry in sorted(entries.items()):
            if _is_folder(entry):
                if _is_link(folder / name):
                    self._pass_over(folder / name)
                elif is_ignored(folder / name, rules, is_folder=True):
                    self._ignore(folder / name)
                elif name not in SKIPPED_FOLDERS:
                    yield from self._walk(folder / name, rules)
            elif name.endswith((".py", ".ipynb")) or _is_python_command(folder, name):
                if is_ignored(folder / name, rules, is_folder=False):
                    self._ignore(folder / name)
                else:
                    if entry.is_symlink():
                        self._note_link(folder / name)
                    yield folder / name

    def _entries(self, folder: Path) -> dict[str, os.DirEntry[str]]:
        try:
            with os.scandir(folder) as listing:
                return {entry.name: entry for entry in listing}
        except OSError as error:
            self.unlisted[folder] = f"cannot be listed: {error.strerror}"
            return {}

    def _note_settings(self, folder: Path, names: list[str]) -> None:
        others = [name for name in names if not name.endswith(".json")]
        kept = others if len(names) - len(others) > _MOST_JSON_SETTINGS else names
        self._settings_files.update((folder / name, None) for name in sorted(kept))

    def _note_link(self, path: Path) -> None:
        if (target := real(path)) is not path:
            self._links[_without_py(path)] = _without_py(target)

    def _ignore(self, path: Path) -> None:
        self.ignored[path] = None
        self._pass_over(path)

    def _pass_over(self, path: Path) -> None:
        if _without_py(path).name.isidentifier() and path.name not in SKIPPED_FOLDERS:
            self._passed_over[path] = None

    def imported_sources(self, is_imported: Callable[[str], bool]) -> Iterator[Path]:
        """The ignored and linked modules whose names are imported. Reading one may add imports."""
        entered: set[Path] = set()
        while wanted := [p for p in self._passed_over if p.stem == "__init__" or is_imported(p.stem)]:
            for path in wanted:
                del self._passed_over[path]
                target = real(path)
                if leads_to_foreign_folder(path, target):
                    continue
                self._note_link(path)
                if not target.is_dir():
                    yield from [target] if path.suffix == ".py" else []
                elif target not in entered and not is_foreign_folder(target):
                    entered.add(target)
                    for name, entry in self._entries(target).items():
                        if name.endswith(".py") or _is_folder(entry):
                            self._pass_over(target / name)


def glance_at(path: Path) -> Iterator[Path]:
    """The file itself, or the scripts and notebooks among the first entries below the folder."""
    if not path.is_dir():
        yield path
        return
    folders, seen = [path], 0
    for folder in folders:
        if seen >= _MOST_GLANCED:
            return
        if not is_foreign_folder(folder):
            with contextlib.suppress(OSError), os.scandir(folder) as listing:
                entries = list(islice(listing, _MOST_GLANCED_IN_ONE))
                seen += len(entries)
                folders += (Path(e.path) for e in entries if _is_folder(e) and not e.is_symlink())
                yield from (Path(e.path) for e in entries if e.name.endswith((".py", ".ipynb")))


def _without_py(path: Path) -> Path:
    return path.with_name(path.name.removesuffix(".py") or path.name) if path.name else path


def _is_folder(entry: os.DirEntry[str]) -> bool:
    with contextlib.suppress(OSError):  # a link may lead to itself
        return entry.is_dir()
    return False


def _is_python_command(folder: Path, name: str) -> bool:
    """Whether it is a Python script without an extension, in a folder for commands.

    Elsewhere, files without an extension may be a whole data set.
    """
    if "." in name or folder.name not in _COMMAND_FOLDERS or not (folder / name).is_file():
        return False
    with contextlib.suppress(OSError), (folder / name).open("rb") as stream:
        return _PYTHON_SHEBANG.match(stream.readline(200)) is not None
    return False


def walk_reaches(top: Path, path: Path) -> bool:
    """Whether a walk from `top` would come to the file, were it Python."""
    if not path.is_relative_to(top):
        return False
    rules = inherited_rules(top) + rules_in(top, ".gitignore")
    for folder in (top / below for below in reversed(path.relative_to(top).parents[:-1])):
        if is_foreign_folder(folder) or is_ignored(folder, rules, is_folder=True):
            return False
        rules += rules_in(folder, ".gitignore")
    return not is_ignored(path, rules, is_folder=False)
