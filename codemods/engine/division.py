"""Divides a repository of many independent programs into parts that can be analysed apart.

The division depends on the files alone, never on the number of cores, and so neither does any result.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from codemods.analysis.local.graphs import reachable
from codemods.analysis.memory import remembered
from codemods.analysis.program import Program
from codemods.source.imports import imports_in
from codemods.source.notebook import is_notebook

_SMALLEST_PART_BYTES = 150_000  # each part starts all passes anew
_MOST_PARTS = 32
_STARTS_ITSELF = re.compile(rb"__main__|(?m:^)(?:for |while |[\w.]+\()")
_DOTTED_TEXT = re.compile(rb"""["'][./]*(\w+)[./][\w{%"']""")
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

    Only a notebook, or a program or package that trains, is taken to run alone. Any other code, such as a
    hook that nothing imports, may be joined to any of those from outside: all search it, and it searches all.
    """
    snapshot = program.snapshot
    smallest = max(_SMALLEST_PART_BYTES, snapshot.size // _MOST_PARTS)
    if snapshot.size - _size_of_largest_package(program) < smallest:
        return []
    training = set(snapshot.mentioning(*_TRAINS))
    loose: set[Path] = set()
    bundles: list[set[Path]] = []
    size = smallest
    for group in _linked_groups(program) if len(training) > 1 else ():
        is_program = not training.isdisjoint(group) and any(_is_top(program, path) for path in group)
        if not is_program and not all(map(is_notebook, group)):
            loose |= group
            continue
        if size >= smallest:
            bundles, size = [*bundles, set()], 0
        bundles[-1] |= group
        size += snapshot.size_of(group)
    if len(bundles) < 2:
        return []
    parts = [Part(frozenset(own), frozenset(own | loose)) for own in bundles]
    parts += [Part(frozenset(loose), frozenset(snapshot.scripts))] if loose else []
    return sorted(parts, key=lambda part: -snapshot.size_of(part.searched))


def _size_of_largest_package(program: Program) -> int:
    sizes: Counter[Path] = Counter()
    for path in program.snapshot.scripts:
        sizes[program.modules.outermost(path)] += program.snapshot.size_of([path])
    return max(sizes.values(), default=0)


def _is_top(program: Program, path: Path) -> bool:
    """Whether the file is a notebook, a script that starts itself, or the head of a package."""
    is_script = _STARTS_ITSELF.search(program.snapshot.contents[path]) is not None
    return is_script or is_notebook(path) or path.name == "__init__.py"


def _linked_groups(program: Program) -> list[set[Path]]:
    """The sets of files that imports and loaders may link, in the order of their paths."""
    scripts, modules = sorted(program.snapshot.scripts, key=str), program.modules
    links = {path: _imported_by(program, path) for path in scripts}
    # A loader reaches what it names, and as in `Index` all in the folders of its program's top-level modules.
    for group in list(_groups(links)):
        for loader in group.intersection(program.index.loaders):
            names = map(bytes.decode, _DOTTED_TEXT.findall(program.snapshot.contents[loader]))
            links[loader] |= {stem for name in names for stem in modules.candidates(loader, name, 0, None)}
            links[loader] |= {modules.outermost(path).parent for path in group}
    return list(_groups(links))


def _imported_by(program: Program, path: Path) -> set[Path]:
    """The file's own package, and the modules and folders that its imports may mean."""
    modules, statements = program.modules, set(imports_in(program.snapshot.contents[path]))
    stems = (stem for s in statements for stem in modules.candidates(path, s.module, s.level, s.name))
    return {modules.outermost(path), *stems}


def _groups(links: Mapping[Path, set[Path]]) -> Iterator[set[Path]]:
    """The connected sets of files. A link to a folder is one to all that is in it."""
    files: dict[str, list[Path]] = defaultdict(list)
    neighbours: dict[str, set[str]] = defaultdict(set)

    def join(one: str, others: Iterable[str]) -> None:
        for other in others:
            neighbours[one].add(other)
            neighbours[other].add(one)

    for path, stems in links.items():
        files[_stem(path)].append(path)
        join(_stem(path), map(_stem, stems))
    for stem in files:
        join(stem, filter(neighbours.__contains__, _folders_above(stem)))
    left = set(files)
    for stem in filter(left.__contains__, files):
        linked = left.intersection(reachable([stem], neighbours.__getitem__))
        left -= linked
        yield {path for each in linked for path in files[each]}


def _stem(path: Path) -> str:
    return str(path).removesuffix(".py")  # as text, since pathlib is slow for thousands


def _folders_above(stem: str) -> Iterator[str]:
    while (above := os.path.dirname(stem)) != stem:  # noqa: PTH120
        yield (stem := above)
