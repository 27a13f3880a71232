"""Which of a repository's files may run together, as far as bytes tell. It errs towards too many."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from codemods.analysis.local.graphs import reachable
from codemods.analysis.memory import remembered
from codemods.analysis.program import Program
from codemods.analysis.project.modules import External, stem_of
from codemods.analysis.unseen.unknown_code import is_catalogued
from codemods.source.discovery import is_top_of_project
from codemods.source.imports import Import, imports_in

_SOURCE_FOLDERS = ("src", "lib", "python")
_IN_CODE = re.compile(rb"""["'](\w+)\.(?:\w+[.:]\w|["'{%])""")
_IN_SETTINGS = re.compile(rb"""(?<![\w./-])(\w+)\.\w+[.:]\w""")
_IN_LOADER = re.compile(rb"""["'/](\w+)(?:\.py\b|["']\s*\))""")
"""These find the module in `"module.part.Class"` or `f"module.{name}"`, and in `"module.py"`."""


def linked_groups(program: Program) -> list[set[Path]]:
    """The sets of files that imports, loaders and sub-projects link, in the order of their paths."""
    scripts, modules = sorted(program.snapshot.scripts, key=str), program.modules
    links = {path: _imported_by(program, path) for path in scripts}
    homes = {path: home for path in scripts if (home := sub_project_of(program, path.parent))}
    for path, home in homes.items():
        links[path].add(home)
    for group in list(_groups(links)):
        # As in `Index`, a program with a loader may load all that is in the folders of its top-level modules.
        for loader in group.intersection(program.index.loaders):
            links[loader] |= {modules.outermost(path).parent for path in group}
            links[loader] |= _named_by(program, loader, _IN_LOADER, program.snapshot.contents[loader])
    for path in scripts if homes else ():
        links[path] |= _named_by(program, path, _IN_CODE, program.snapshot.contents[path])
    for path, data in program.snapshot.surroundings.settings if homes else ():
        own = sub_project_of(program, path.parent)
        named = {sub_project_of(program, stem) for stem in _named_by(program, path, _IN_SETTINGS, data)}
        others = {home for home in named if home and home != own}
        for user in (script for script in scripts if homes.get(script) == own) if others else ():
            links[user] |= others
    return list(_groups(links))


@remembered
def sub_project_of(program: Program, folder: Path) -> Path | None:
    """The outermost folder, at or above this one and below the root, that is packaged on its own."""
    root = program.snapshot.root
    if folder == root or not folder.is_relative_to(root):
        return None
    above = sub_project_of(program, folder.parent)
    if above or program.modules.is_package(folder):
        return above
    return folder if is_top_of_project(folder) or any(folder.glob("*.dist-info")) else None


def _imported_by(program: Program, path: Path) -> set[Path]:
    """The file's own package, and the modules and folders that its imports may mean."""
    modules, found = program.modules, {program.modules.outermost(path)}
    for each in set(imports_in(program.snapshot.contents[path])):
        found.update(modules.candidates(path, each.module, each.level, each.name))
        is_outside = isinstance(modules.resolve(path, each.module, each.level, each.name), External)
        if is_outside and not is_catalogued(program, each.module):
            found.update(_under_another_name(program, each))
    return found


def _under_another_name(program: Program, statement: Import) -> Iterator[Path]:
    """What `from name.engine import run` may mean, if the repository is installed or cloned as `name`."""
    member, (_, *inner) = statement.name, statement.module.split(".")
    if route := [*inner, *([member] if member and member != "*" else [])]:
        yield from _ending_in(program, route, program.modules.stems_named(route[-1]))
    if member:
        yield from _ending_in(program, inner, set(map(stem_of, program.snapshot.naming(member))))


def _ending_in(program: Program, route: list[str], stems: Iterable[Path]) -> Iterator[Path]:
    """The stems to which the route leads from a folder that may be imported under another name."""
    modules = program.modules
    for stem in stems:
        if len(stem.parts) > len(route) and list(stem.parts[len(stem.parts) - len(route) :]) == route:
            top = stem.parents[len(route) - 1] if route else stem
            has_a_name = modules.is_package(top.parent) or (
                sub_project_of(program, top) not in (None, top) and top.name not in _SOURCE_FOLDERS
            )
            yield from [stem] if not has_a_name and (route or modules.is_package(top)) else ()


def _named_by(program: Program, path: Path, pattern: re.Pattern[bytes], data: bytes) -> set[Path]:
    """What the names that the pattern finds would mean, if this file imported them."""
    names = {name.decode() for name in pattern.findall(data)}
    return {stem for name in names for stem in program.modules.candidates(path, name, 0, None)}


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
