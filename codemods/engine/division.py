"""Divides a repository of many independent programs into parts that can be analysed apart.

The division depends on the files alone, never on the number of cores, and so neither does any result.
"""

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from codemods.analysis.memory import remembered
from codemods.analysis.program import Program
from codemods.engine.link_targets import sub_project_of
from codemods.engine.linking import linked_groups
from codemods.source.notebook import is_notebook

_SMALLEST_PART_BYTES = 150_000  # each part starts all passes anew
_MOST_PARTS = 32
_LARGEST_SHARE = 0.8  # with more in one part, the other cores gain too little
_STARTS_ITSELF = re.compile(rb"__main__|(?m:^)(?:for |while |[\w.]+\()")
_EVAL = re.compile(rb"eval\((?<![\w.]eval\()")
_HAS_TESTS = re.compile(rb"def test_")
_TRAINS = (".backward(", "Trainer(")


class Part(NamedTuple):
    """Some of a project's files, with no import or loader between them and the others."""

    own: frozenset[Path]
    """The files whose subjects are inspected."""
    searched: frozenset[Path]
    """The files that may run with those."""


@remembered
def parts_of(program: Program) -> list[Part]:
    """The parts, those with the most to read first; none if the project is small or all of a piece.

    Code that does not run alone, such as a hook that nothing imports or a script that loads modules by name,
    may be joined to any program: all parts search it, and it is one part that searches all.
    """
    snapshot = program.snapshot
    most = snapshot.size * _LARGEST_SHARE
    if snapshot.size < 2 * _SMALLEST_PART_BYTES or _size_of_largest_package(program) > most:
        return []
    groups = linked_groups(program)
    programs = [group for group in groups if _runs_alone(program, group)]
    loose = set(snapshot.scripts).difference(*programs)
    # Every part reads the loose code again.
    size = smallest = max(_SMALLEST_PART_BYTES, snapshot.size // _MOST_PARTS, snapshot.size_of(loose))
    bundles: list[set[Path]] = []
    for group in programs:
        if size >= smallest:
            bundles, size = [*bundles, set()], 0
        bundles[-1] |= group
        size += snapshot.size_of(group)
    if len(bundles) < 2 or max(map(snapshot.size_of, bundles)) > most:
        return []
    parts = [Part(frozenset(own), frozenset(own | loose)) for own in bundles]
    parts += [Part(frozenset(loose), frozenset(snapshot.scripts))] if loose else []
    return sorted(parts, key=lambda part: -snapshot.size_of(part.searched))


def _size_of_largest_package(program: Program) -> int:
    sizes: Counter[Path] = Counter()
    for path in program.snapshot.scripts:
        sizes[program.modules.outermost(path)] += program.snapshot.size_of([path])
    return max(sizes.values(), default=0)


def _runs_alone(program: Program, group: set[Path]) -> bool:
    """Whether the group is packaged on its own and trains, or is notebooks or a training script.

    The last two must load no code by name, since that may lie anywhere.
    """
    snapshot = program.snapshot
    code = [path for path in group if not ("test" in path.name and snapshot.matches(path, _HAS_TESTS))]
    trains = any(snapshot.has_any_in(path, *_TRAINS) for path in code)
    if all(sub_project_of(program, path.parent) for path in group):
        return trains
    if not group.isdisjoint(program.index.loaders) or any(snapshot.matches(path, _EVAL) for path in group):
        return False
    scripts = (path for path in code if not program.modules.is_package(path.parent))
    is_started = any(is_notebook(path) or snapshot.matches(path, _STARTS_ITSELF) for path in scripts)
    return all(map(is_notebook, group)) or (trains and is_started)
