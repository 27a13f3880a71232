"""Which files can end up in one running program. A repository may hold many that never meet."""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from codemods.analysis.memory import remembered
from codemods.analysis.program import Program
from codemods.analysis.syntax import cached
from codemods.source.file import SourceFile

_LOADS_BY_NAME = re.compile(
    rb"\b(?:import_module|__import__|spec_from_file_location|runpy|pydoc|instantiate|hub\.load|fromfile)\b"
    rb"|(?<![\w.])(?:exec|eval)\((?!self|\))"
)


def may_run_with(program: Program, own: Collection[SourceFile], other: SourceFile) -> bool:
    """Whether a program that runs some of `own` may hold `other` too, by import or by name."""
    return _may_load(program, own, other) or _may_load(program, list(_users(program, own)), other)


def _may_load(program: Program, starts: Collection[SourceFile], other: SourceFile) -> bool:
    running = program.modules.with_imports(starts)
    search_path = {program.modules.outermost(file.path).parent for file in running}
    return not search_path.isdisjoint(other.path.parents) or any(map(_loads_by_name, running))


@cached
def _loads_by_name(file: SourceFile) -> bool:
    return _LOADS_BY_NAME.search(file.data) is not None


def _users(program: Program, own: Collection[SourceFile]) -> Iterator[SourceFile]:
    """The files that import one of these, or their package."""
    modules = program.modules
    for top in {modules.outermost(file.path) for file in own}:
        for user in filter(None, map(program.snapshot.file, modules.naming_in_imports(top.stem))):
            if any(modules.outermost(file.path) == top for file in modules.imports(user)):
                yield user


def may_meet(program: Program, path: Path, others: frozenset[Path]) -> bool:
    """Whether some file may import both it and one of the others, however indirectly. Parses nothing."""
    return path in others or not _above(program, frozenset([path])).isdisjoint(_above(program, others))


@remembered
def _above(program: Program, paths: frozenset[Path]) -> set[Path]:
    """Their top-level packages or modules, and all that may import those."""
    found = set(map(program.modules.outermost, paths))
    pending = list(found)
    while pending:
        new = _directly_above(program, pending.pop()) - found
        found |= new
        pending += new
    return found


@remembered
def _directly_above(program: Program, top: Path) -> set[Path]:
    users = program.modules.naming_in_imports(top.stem)
    if program.modules.is_package(top):  # a script in one of its plain folders needs no name for it
        users += (path for path in program.snapshot.scripts if str(path).startswith(f"{top}{os.sep}"))
    return set(map(program.modules.outermost, users))
