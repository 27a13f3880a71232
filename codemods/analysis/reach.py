"""Which files can end up in one running program. A repository may hold many that never meet."""

import os
import re
from collections.abc import Collection, Iterator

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
    search_path = {program.modules.outermost(file).parent for file in running}
    return not search_path.isdisjoint(other.path.parents) or any(map(_loads_by_name, running))


@cached
def _loads_by_name(file: SourceFile) -> bool:
    return _LOADS_BY_NAME.search(file.data) is not None


def _users(program: Program, own: Collection[SourceFile]) -> Iterator[SourceFile]:
    """The files that import one of these, or their package."""
    modules, snapshot = program.modules, program.snapshot
    for top in {modules.outermost(file) for file in own}:
        for path in snapshot.naming(top.stem):
            if os.fsencode(top.stem) in modules.imported_words_of(path) and (user := snapshot.file(path)):
                if any(modules.outermost(file) == top for file in modules.imports(user)):
                    yield user
