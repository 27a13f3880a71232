"""Finds the files to repair, and the rest of their project as context."""

import contextlib
import io
import os
import re
import stat
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from codemods.source.configs import is_config, named_configs
from codemods.source.decoding import SourceError
from codemods.source.folders import ENVIRONMENT_MARKERS, SKIPPED_FOLDERS, is_foreign_folder
from codemods.source.ignoring import Rules, compile_patterns, inherited_rules, is_ignored, rules_in
from codemods.source.notebook import Notebook, is_notebook
from codemods.source.snapshot import Snapshot

_ROOT_MARKERS = (".git", "pyproject.toml", "setup.py", "setup.cfg")

_COMMAND_FOLDERS = ("bin", "scripts", "tools")
_PYTHON_SHEBANG = re.compile(rb"#!.*\bpython(?!2)")
_LARGEST_FILE_MB, _LARGEST_NOTEBOOK_MB = 20, 500


@dataclass(frozen=True)
class Project:
    snapshot: Snapshot
    selected: frozenset[Path]
    """The files that findings are reported for."""
    writable: frozenset[Path]
    """The selected files and their configs, less those that lie outside the given paths."""
    unreadable: dict[Path, str]
    notebooks: dict[Path, Notebook]
    """The snapshot holds only their code."""

    def stored(self, path: Path, code: bytes | None = None) -> bytes:
        """The file's bytes as they were read, or as they would be with this code."""
        if notebook := self.notebooks.get(path):
            return notebook.data if code is None else notebook.with_code(code)
        return self.snapshot.contents[path] if code is None else code


def find_root(paths: Sequence[Path]) -> Path:
    """The nearest folder above all the paths that looks like the top of a project."""
    folders = [path if path.is_dir() else path.parent for path in map(Path.resolve, paths)]
    common = Path(os.path.commonpath(folders))
    for folder in (common, *common.parents):
        if any((folder / marker).exists() for marker in _ROOT_MARKERS):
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
    """`buffers` take the place of files, which need not exist."""
    given = [path.resolve() for path in paths]
    unreadable: dict[Path, str] = {}
    # Like Ruff, take a file that is named outright, whatever ignores or excludes it.
    selected = {path for path in given if not path.is_dir() and not (is_config(path) and path.exists())}
    is_excluded = _exclusion(exclude, {root, Path.cwd().resolve(), *given})
    context: set[Path] = set()
    for folder in (path for path in given if path.is_dir()):
        for path in _walk(folder, inherited_rules(folder), unreadable):
            real = _real(path)
            is_installed = real is not path and not SKIPPED_FOLDERS.isdisjoint(
                set(real.parts) - set(path.parts)
            )
            (context if is_excluded(path) or is_installed else selected).add(real)
    if root in (Path.home(), Path(root.anchor), Path(tempfile.gettempdir())):
        context.update(map(_real, root.glob("*.py")))  # a loose script's neighbours, not a whole disk
    elif root not in given:
        context.update(map(_real, _walk(root, inherited_rules(root), {})))

    contents: dict[Path, bytes] = {}
    notebooks: dict[Path, Notebook] = {}
    for path in sorted(selected | context, key=str):
        try:
            data = buffers[path] if buffers and path in buffers else _read(path)
            if is_notebook(path):
                notebooks[path] = Notebook(data)
            contents[path] = notebooks[path].code if path in notebooks else data
        except (OSError, SourceError) as error:
            if path in selected:
                is_unread = isinstance(error, OSError)
                unreadable[path] = (
                    f"cannot be read: {getattr(error, 'strerror', None) or error}"
                    if is_unread
                    else str(error)
                )
    selected &= contents.keys()
    tops = tuple(os.path.join(top, "") for top in given)  # noqa: PTH118  (pathlib is slow for thousands)
    inside = {path for path in selected if str(path).startswith(tops) or path in given}
    for path in sorted(set(named_configs(contents, root))):
        real = Path(os.path.realpath(path))
        if is_config(real):
            with contextlib.suppress(OSError):
                contents[real] = _read(real)
                if real in given or (
                    not is_excluded(path) and any(_walk_reaches(top, real) for top in given)
                ):
                    inside.add(real)
    return Project(Snapshot(root, contents), frozenset(selected), frozenset(inside), unreadable, notebooks)


def _exclusion(exclude: Sequence[str], bases: set[Path]) -> Callable[[Path], bool]:
    """An exclusion is a pattern, or simply a path."""
    if not exclude:
        return lambda _path: False
    patterns, places = compile_patterns(exclude), [Path(pattern).resolve() for pattern in exclude]

    def is_excluded(path: Path) -> bool:
        matches = (patterns.match_file(path.relative_to(base)) for base in bases if path.is_relative_to(base))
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


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path)) if path.is_symlink() and path.exists() else path


def _walk(folder: Path, rules: Rules, unreadable: dict[Path, str], *, is_top: bool = True) -> Iterator[Path]:
    try:
        with os.scandir(folder) as listing:
            entries = {entry.name: entry for entry in listing}
    except OSError as error:
        unreadable[folder] = f"cannot be listed: {error.strerror}"
        return
    if not ENVIRONMENT_MARKERS.isdisjoint(entries):
        if not is_top:
            return
        # `python -m venv .` makes the project itself an environment, with foreign folders inside.
        entries = {name: entry for name, entry in entries.items() if name not in ("bin", "Scripts")}
    if ".gitignore" in entries:
        rules += rules_in(folder, ".gitignore")
    for name, entry in sorted(entries.items()):
        if entry.is_dir(follow_symlinks=False):
            if name not in SKIPPED_FOLDERS and not is_ignored(folder / name, "/", rules):
                yield from _walk(folder / name, rules, unreadable, is_top=False)
        elif name.endswith((".py", ".ipynb")) or _is_python_command(folder, name):
            if not is_ignored(folder / name, "", rules):
                yield folder / name


def _is_python_command(folder: Path, name: str) -> bool:
    """Only where commands are kept: elsewhere, files without an extension may be a whole dataset."""
    if "." in name or folder.name not in _COMMAND_FOLDERS or not (folder / name).is_file():
        return False
    with contextlib.suppress(OSError), (folder / name).open("rb") as stream:
        return _PYTHON_SHEBANG.match(stream.readline(200)) is not None
    return False


def _walk_reaches(top: Path, path: Path) -> bool:
    """Whether a walk from `top` would come to the file, were it Python."""
    if not path.is_relative_to(top):
        return False
    rules = inherited_rules(top) + rules_in(top, ".gitignore")
    for folder in (top / below for below in reversed(path.relative_to(top).parents[:-1])):
        if is_foreign_folder(folder) or is_ignored(folder, "/", rules):
            return False
        rules += rules_in(folder, ".gitignore")
    return not is_ignored(path, "", rules)
