"""Finds the files to repair, and the rest of their project as context."""

import contextlib
import io
import os
import stat
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from codemods.source.access import cause_of
from codemods.source.configs import named_configs
from codemods.source.decoding import SourceError
from codemods.source.folders import leads_to_foreign_folder
from codemods.source.ignoring import Patterns
from codemods.source.imports import imported_words
from codemods.source.notebook import Notebook, is_notebook
from codemods.source.requirements import is_requirements, requirement_files
from codemods.source.searching import has_word
from codemods.source.snapshot import Snapshot, is_data
from codemods.source.tracking import repository_of
from codemods.source.walking import Walker, glance_at, real, walk_reaches

_ROOT_MARKERS = (".git", "pyproject.toml", "setup.py", "setup.cfg")

_LARGEST_FILE_MB, _LARGEST_NOTEBOOK_MB = 20, 500


@dataclass(frozen=True)
class Project:
    """The files of one run: a snapshot of all, and which of them to report on and to edit."""

    snapshot: Snapshot
    selected: frozenset[Path]
    """The Python files that findings are reported for."""
    writable: frozenset[Path]
    """The selected files, their configs and the requirements, less those outside the given paths."""
    unreadable: dict[Path, str]
    notebooks: dict[Path, Notebook]
    """The snapshot holds only their code."""
    ignored: Sequence[Path] = ()
    """The ignored files and folders with unselected code, where no repository tells whether it is tracked."""
    borrowed: frozenset[Path] = frozenset()
    """The ignored and linked modules that are read because they are imported, and must stay as they are."""

    def reports_on(self, path: Path) -> bool:
        """Whether a finding in the file is reported."""
        return path in self.selected or (path in self.writable and is_requirements(path))

    def stored(self, path: Path, code: bytes | None = None) -> bytes:
        """The file's bytes as they were read, or as they would be with this code."""
        if notebook := self.notebooks.get(path):
            return notebook.data if code is None else notebook.with_code(code)
        return self.snapshot.contents[path] if code is None else code


def is_top_of_project(folder: Path) -> bool:
    return any((folder / marker).exists() for marker in _ROOT_MARKERS)


def find_root(paths: Sequence[Path]) -> Path:
    """The nearest folder above all the paths that looks like the top of a project."""
    folders = [path if path.is_dir() else path.parent for path in map(Path.resolve, paths)]
    common = Path(os.path.commonpath(folders))
    for folder in (common, *common.parents):
        if is_top_of_project(folder):
            return folder
    here = Path.cwd().resolve()
    if common.is_relative_to(here) and here not in (Path.home(), Path(here.anchor)):
        return here
    while (common / "__init__.py").exists() and common != common.parent:
        common = common.parent
    return common


def discover(
    paths: Sequence[Path],
    root: Path,
    exclude: Sequence[str] = (),
    buffers: Mapping[Path, bytes] | None = None,
) -> Project:
    """Reads the files under the paths, and the rest of the root as context.

    `buffers` take the place of files, which need not exist.
    """
    given, walker = [path.resolve() for path in paths], Walker()
    is_excluded = _exclusion(exclude, {root, Path.cwd().resolve(), *given})
    selected, context = _select(walker, given, is_excluded)
    unreadable = dict(walker.unlisted)
    ignored = [path for path in walker.ignored if repository_of(path) is None]
    if root in (Path.home(), Path(root.anchor), Path(tempfile.gettempdir())):
        context.update(map(real, root.glob("*.py")))  # a loose script's neighbours, not a whole disk
    elif root not in given:
        context.update(map(real, walker.sources(root)))

    contents, notebooks, failures = _read_all(selected | context, buffers or {})
    unreadable.update((path, cause) for path, cause in failures.items() if path in selected)
    shipped, walked = set[Path](), set(contents)
    for path in walker.imported_sources(partial(_is_imported, contents=contents, words={})):
        if path not in contents:
            with contextlib.suppress(OSError):
                contents[path] = _read(path)
                # An archive of a repository has the tracked files alone.
                if repository_of(root) is None and not is_excluded(path):
                    shipped.add(path)
    borrowed = frozenset(contents.keys() - walked - shipped)
    selected &= contents.keys()
    tops = tuple(os.path.join(top, "") for top in given)  # noqa: PTH118  (pathlib is slow for thousands)
    selected |= {path for path in shipped if str(path).startswith(tops)}
    inside = {path for path in selected if str(path).startswith(tops) or path in given}
    for path in sorted({*named_configs(contents, root), *requirement_files(root, selected)}):
        config = Path(os.path.realpath(path))
        if is_data(config):
            with contextlib.suppress(OSError):
                contents[config] = _read(config)
                is_walked = not is_excluded(path) and any(walk_reaches(top, config) for top in given)
                if config in given or is_walked:
                    inside.add(config)
    snapshot = Snapshot(root, contents, walker.surroundings)
    ignored = [p for p in ignored if any(f not in selected and not is_excluded(f) for f in glance_at(p))]
    return Project(snapshot, frozenset(selected), frozenset(inside), unreadable, notebooks, ignored, borrowed)


def _select(
    walker: Walker, given: Sequence[Path], is_excluded: Callable[[Path], bool]
) -> tuple[set[Path], set[Path]]:
    """The files under the given paths: those to report on, and those that are only context."""
    # Like Ruff, take a file that is named outright, whatever ignores or excludes it.
    selected = {path for path in given if not path.is_dir() and not (is_data(path) and path.exists())}
    context: set[Path] = set()
    for folder in filter(Path.is_dir, given):
        for path in walker.sources(folder):
            target = real(path)
            is_installed = target is not path and leads_to_foreign_folder(path, target)
            (context if is_excluded(path) or is_installed else selected).add(target)
    return selected, context


def _read_all(
    paths: set[Path], buffers: Mapping[Path, bytes]
) -> tuple[dict[Path, bytes], dict[Path, Notebook], dict[Path, str]]:
    """The code of each file, the notebooks among them, and why any other could not be read."""
    contents, notebooks, failures = {}, {}, {}
    for path in sorted(paths, key=str):
        try:
            data = buffers[path] if path in buffers else _read(path)
            if is_notebook(path):
                notebooks[path] = Notebook(data)
            contents[path] = notebooks[path].code if path in notebooks else data
        except OSError as error:
            failures[path] = f"cannot be read: {cause_of(error)}"
        except SourceError as error:
            failures[path] = str(error)
    return contents, notebooks, failures


def _exclusion(exclude: Sequence[str], bases: set[Path]) -> Callable[[Path], bool]:
    """A test for excluded files. Each exclusion is a pattern, or simply a path."""
    if not exclude:
        return lambda _path: False
    patterns, places = Patterns(exclude), [Path(pattern).resolve() for pattern in exclude]

    def is_excluded(path: Path) -> bool:
        matches = (patterns.covers(path.relative_to(base)) for base in bases if path.is_relative_to(base))
        return any(matches) or any(map(path.is_relative_to, places))

    return is_excluded


def _read(path: Path) -> bytes:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise OSError("not a regular file")
    limit = _LARGEST_NOTEBOOK_MB if is_notebook(path) else _LARGEST_FILE_MB
    if status.st_size > limit * 1_000_000:
        raise OSError(f"larger than the limit of {limit} MB")
    with io.FileIO(path) as stream:
        return stream.readall()


def _is_imported(name: str, contents: Mapping[Path, bytes], words: dict[Path, set[bytes]]) -> bool:
    """Whether any file's imports have the word. `words` keeps those of the files that were looked at."""
    word = os.fsencode(name)
    for path, data in contents.items():
        if path not in words and has_word(word, data):
            words[path] = imported_words(data)
        if word in words.get(path, ()):
            return True
    return False
