"""Which files a search has to read. A repository may hold many programs that never meet."""

import ast
import os
import re
from collections.abc import Collection, Iterable
from itertools import pairwise
from pathlib import Path

from codemods.analysis.answers import Answer, Cause, Gap
from codemods.analysis.budget import Budget, Limit, is_large
from codemods.analysis.local.graphs import reachable
from codemods.analysis.memory import remembered
from codemods.analysis.project.modules import Modules
from codemods.findings import display_path
from codemods.source.file import SourceFile, file_of
from codemods.source.searching import offsets_of, words_in
from codemods.source.snapshot import Snapshot

LOADERS = frozenset(
    {
        "import_module",
        "__import__",
        "module_from_spec",
        "load_module",
        "load_source",
        "run_path",
        "run_module",
    }
)
"""Functions that return a module, or its variables, by a name or a path."""
_LOADING_WORDS = (*sorted(LOADERS), "pydoc", "instantiate", "hub.load", "Config.fromfile", "exec(", "%run")
_LOADS_BY_NAME = re.compile(
    rb"\b(?:%b|pydoc|instantiate(?=\()|hub\.load|Config\.fromfile)\b|(?<![\w.])exec\(|%%run\b"
    % "|".join(sorted(LOADERS)).encode()
)
_LINE_ABOUT_PATHS = re.compile(rb"(?im)^.*(?:path|dir|root).*$")
_LAST_FOLDER = re.compile(rb"""["'/\\](\w+)[/\\]*(?=["'])""")
_NAME_OR_PATH = re.compile(rb"""["'][\w./\\{}%-]+["']|%run[^\r\n]*""")


def _steps_of_names(data: bytes) -> set[bytes]:
    return words_in(b" ".join(_NAME_OR_PATH.findall(data)))


class Index:
    """Chooses and parses the files for a search, as `program.index`."""

    def __init__(self, snapshot: Snapshot, modules: Modules, budget: Budget, topics: Collection[str]) -> None:
        self._topics = topics
        self.memory = modules.memory
        self._snapshot = snapshot
        self._modules = modules
        self._budget = budget

    def read(self, paths: Collection[Path], at: ast.AST) -> Answer[SourceFile]:
        """The parsed files for a search that starts at the node, with gaps for those left unread."""
        home = file_of(at).path
        if self._budget.is_too_much_to_screen(paths):
            paths = paths if self._budget.is_screening else self.in_same_program(paths, home)
            if self._budget.exceeds(Limit.BYTES, self._snapshot.size_of(paths), at):
                return Answer((), (Gap(Cause.BUDGET, at),))
        files = {path: self._snapshot.file(path) for path in paths}
        unreadable = (
            path for path, file in files.items() if file is None and self.in_same_program([path], home)
        )
        gaps = (Gap(Cause.UNREADABLE_FILE, at, display_path(path)) for path in unreadable)
        return Answer(tuple(filter(None, files.values())), tuple(gaps))

    def read_same_program(self, paths: Collection[Path], at: ast.AST) -> Answer[SourceFile]:
        """As `read`, but only the files that may run in one program with the node's.

        The off-topic files of a very large package count as a library's, which knows no user's names.
        """
        home = file_of(at).path
        if not self._budget.is_screening:
            top = self._modules.outermost(home)
            near = (
                path for path in paths if not self.is_remote(path) or self._modules.outermost(path) == top
            )
            paths = self.in_same_program(near, home)
        return self.read(paths, at)

    def is_common(self, name: str) -> bool:
        """Whether screening skips the name because much of the project has it. False outside screening."""
        return self._budget.is_screening and self._is_in_much_code(name)

    @remembered
    def _is_in_much_code(self, name: str) -> bool:
        return self._budget.is_too_much_to_screen(self._snapshot.naming_at_first(name))

    def is_in_large_package(self, path: Path) -> bool:
        """Whether the file's top-level package is more than one search may read."""
        return is_large(self._snapshot.size) and self._is_large(self._modules.outermost(path))

    @remembered
    def _is_large(self, top: Path) -> bool:
        return is_large(self._snapshot.size_of(self._scripts_in(top)))

    def _scripts_in(self, folder: Path) -> list[Path]:
        prefix = f"{folder}{os.sep}"
        return [path for path in self._snapshot.scripts if str(path).startswith(prefix)]

    @remembered
    def is_remote(self, path: Path) -> bool:
        """Whether it is an off-topic file of a very large package, where unseen routes count as open."""
        return self.is_in_large_package(path) and path not in self._on_topic

    @property
    @remembered
    def _on_topic(self) -> frozenset[Path]:
        return frozenset(self._snapshot.mentioning(*self._topics))

    def in_same_program(self, paths: Iterable[Path], home: Path) -> list[Path]:
        """The paths that may run in one program with `home`, through imports or by being loaded by name."""
        top = self._modules.outermost(home)
        return [path for path in paths if self._joins(path, top)]

    @remembered
    def _joins(self, path: Path, top: Path) -> bool:
        """Whether the file may run in a program that holds this top-level package or module."""
        if self._modules.outermost(path) == top or str(path).startswith(self._loading_roots(top)):
            return True
        return self.may_share_program(path, frozenset([top]))

    def runs_with(self, node: ast.AST, home: Path) -> bool:
        """Whether the node's file may run in one program with `home`."""
        return bool(self.in_same_program([file_of(node).path], home))

    @remembered
    def _loading_roots(self, top: Path) -> tuple[str, ...]:
        """The folders from which a program that may hold this module or package may load more by name."""
        folders, roots = set(top.parents), set[Path]()
        for own, above in self._loader_users:
            if not own.isdisjoint(folders) or not above.isdisjoint(self._with_importers(frozenset([top]))):
                roots |= own
        return self._prefixes(frozenset(roots))

    @property
    @remembered
    def _loader_users(self) -> list[tuple[set[Path], set[Path]]]:
        """For each package or module with a loader: the folders of its importers, and the importers."""
        tops = sorted(set(map(self._modules.outermost, self.loaders)))
        aboves = (self._with_importers(frozenset([top])) for top in tops)
        return [({user.parent for user in users}, users) for users in aboves]

    @remembered
    def _prefixes(self, folders: frozenset[Path]) -> tuple[str, ...]:
        outermost = (folder for folder in folders if folders.isdisjoint(folder.parents))
        return tuple(os.path.join(folder, "") for folder in outermost)  # noqa: PTH118  (pathlib is slow)

    @property
    @remembered
    def loaders(self) -> list[Path]:
        """The files that may load code by a name or a path."""
        texts = (
            (word, p, self._snapshot.contents[p])
            for word in _LOADING_WORDS
            for p in self._snapshot.mentioning(word)
        )
        found = (
            p
            for word, p, data in texts
            for at in offsets_of(word.encode(), data)
            if _LOADS_BY_NAME.match(data, at)
        )
        return sorted(set(found), key=str)

    def may_share_program(self, path: Path, others: frozenset[Path]) -> bool:
        """Whether some file may import both this one and one of the others. Parses nothing."""
        return path in others or not self._with_importers(frozenset([path])).isdisjoint(
            self._with_importers(others)
        )

    @remembered
    def _with_importers(self, paths: frozenset[Path]) -> set[Path]:
        """The top-level packages or modules of the files, and all that may import those."""
        return set(reachable(map(self._modules.outermost, paths), self._direct_importers))

    @remembered
    def _direct_importers(self, top: Path) -> set[Path]:
        modules = self._modules
        if not modules.is_package(top):
            users = (*modules.naming_in_imports(top.stem), *self._loaders_naming(top.stem))
            return set(map(modules.outermost, users))
        inside = self._scripts_in(top)  # a script in one of its plain folders needs no name for it
        outside = set(self._snapshot.scripts).difference(inside) if self._is_large(top) else None
        names = (top.stem, *self._importable_alone(top, inside))
        importers = (path for name in names for path in modules.naming_in_imports(name, outside))
        return set(map(modules.outermost, (*inside, *importers, *self._loaders_naming(top.stem))))

    def _loaders_naming(self, name: str) -> list[Path]:
        """The files with a loader that have the name as a step of a dotted name or a path."""
        return [path for path in self.loaders if name.encode() in self._spelt_in(path)]

    @remembered
    def _spelt_in(self, path: Path) -> set[bytes]:
        return self._snapshot.scan(path, _steps_of_names)

    def _importable_alone(self, package: Path, paths: list[Path]) -> set[str]:
        """The package's modules that need no prefix, since their folder may be put on `sys.path`."""
        added, start = self._search_folders, len(str(package)) - len(package.name)
        routes = (str(path)[start:].removesuffix(".py").split(os.sep) for path in paths if added)  # noqa: PTH206
        return {name for route in routes for folder, name in pairwise(route) if folder in added}

    @property
    @remembered
    def _search_folders(self) -> set[str]:
        """The folders that are named in a path, in any file that deals with `sys.path`."""
        texts = (self._snapshot.contents[path] for path in self._snapshot.mentioning("sys.path"))
        lines = (line for text in texts for line in _LINE_ABOUT_PATHS.findall(text))
        return {name.decode() for line in lines for name in _LAST_FOLDER.findall(line)}

    def may_run_with(self, own: Collection[SourceFile], other: SourceFile) -> bool:
        """Whether a program that runs some of `own` may hold `other` too.

        It is finer than `in_same_program`, and slower.
        """
        return self._may_load(own, other) or self._may_load(list(self._users(own)), other)

    def _may_load(self, starts: Collection[SourceFile], other: SourceFile) -> bool:
        running = list(reachable(starts, self._followed_imports))
        search_path = {self._modules.outermost(file.path).parent for file in running}
        return not search_path.isdisjoint(other.path.parents) or any(
            self.is_in_large_package(file.path) or file.path in self.loaders or "eval" in file.names
            for file in running
        )

    def _followed_imports(self, file: SourceFile) -> list[SourceFile]:
        return [] if self.is_in_large_package(file.path) else self._modules.imports(file)

    def _users(self, own: Collection[SourceFile]) -> Iterable[SourceFile]:
        """The files that import one of these, or their package."""
        modules = self._modules
        for top in {modules.outermost(file.path) for file in own}:
            for user in filter(None, map(self._snapshot.file, modules.naming_in_imports(top.stem))):
                if any(modules.outermost(file.path) == top for file in modules.imports(user)):
                    yield user
