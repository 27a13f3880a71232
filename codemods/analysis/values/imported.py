"""What some files import, however indirectly."""

import ast
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from codemods.analysis.local.graphs import reachable
from codemods.analysis.memory import remembered
from codemods.analysis.program import Program
from codemods.analysis.project.references import in_path_order
from codemods.source.file import SourceFile, file_of
from codemods.source.members import holders_of


class Imported:
    """Some files, and all of the project that they import.

    To follow the imports of a very large package would parse all of it. So one that is reached counts as
    imported whole, and its files are parsed only when a search names them.
    """

    def __init__(self, program: Program, files: Iterable[SourceFile]) -> None:
        self._program = program
        self.followed, self._packages = _follow(program, frozenset(files))
        """The files that imports lead to. Inside such a package they go on only if it is the files' own.

        So they cannot show that something is absent; `mentioning` and `with_attribute` can.
        """

    def __contains__(self, file: SourceFile) -> bool:
        return file in self.followed or self._is_in_package(file.path)

    def has_any(self, files: Iterable[SourceFile]) -> bool:
        return any(file in self for file in files)

    def paths(self, *words: str) -> set[Path]:
        """The paths of the followed files, and of the others that have one of the words."""
        others = self._program.snapshot.mentioning(*words) if self._packages else ()
        return {*(file.path for file in self.followed), *filter(self._is_in_package, others)}

    def mentioning(self, *words: str) -> Iterator[SourceFile]:
        """The files of `paths`, each parsed when its turn comes."""
        return filter(None, map(self._program.snapshot.file, sorted(self.paths(*words))))

    def with_attribute(self, *names: str) -> list[SourceFile]:
        """The followed files, and the others that have one of the names after a dot or in quotes."""
        snapshot = self._program.snapshot
        naming = ((path, name) for name in names if self._packages for path in snapshot.naming(name))
        others = (
            p for p, name in naming if self._is_in_package(p) and any(snapshot.scan(p, holders_of, name))
        )
        return in_path_order([*self.followed, *filter(None, map(snapshot.file, others))])

    def _is_in_package(self, path: Path) -> bool:
        return str(path).startswith(self._packages)


@remembered
def _follow(program: Program, starts: frozenset[SourceFile]) -> tuple[frozenset[SourceFile], tuple[str, ...]]:
    """The files that are followed, and the folders of the very large packages among them."""

    def is_in_large_package(file: SourceFile) -> bool:
        return program.index.is_in_large_package(file.path)

    own = {program.modules.outermost(file.path) for file in starts}

    def imports(file: SourceFile) -> Iterator[SourceFile]:
        # A large package's `__init__.py` imports all of it.
        is_own = program.modules.outermost(file.path) in own and file.path.name != "__init__.py"
        if file in starts or is_own or not is_in_large_package(file):
            direct = program.modules.imports(file)
            yield from direct
            if any(map(is_in_large_package, direct)):  # it may only pass a name on
                named = (alias for alias in file.nodes(ast.alias) if alias.name != "*")
                origins = (origin for alias in named for origin in program.values.origins(alias))
                yield from (file_of(origin) for origin in origins if isinstance(origin, ast.AST))

    followed = frozenset(reachable(starts, imports))
    tops = {program.modules.outermost(file.path) for file in followed if is_in_large_package(file)}
    return followed, tuple(f"{top}{os.sep}" for top in tops)
