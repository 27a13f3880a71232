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
from codemods.source.notebook import is_notebook
from codemods.source.searching import words_in

_SOURCE_FOLDERS = ("src", "lib", "python")
_NOT_A_SUFFIX = rb"(?!(?:py|sh|txt|csv|json\w?|ya?ml|pth?|pkl|np[yz]|png|jpg|bin|log|md)\b)"
_DOTTED_IN_QUOTES = re.compile(rb"""["'](\w+)\.%b[\w"'{%%]""" % _NOT_A_SUFFIX)
_DOTTED = re.compile(rb"(?<![\w./-])(\w+)\.%b[^\W\d]" % _NOT_A_SUFFIX)
_FOR_A_LOADER = re.compile(rb"""["'/](\w+)(?:\.py\b|["']\s*\))""")
"""These find the module in `"module.Class"` and `f"module.{name}"`, and in `"module.py"` and `("module")`."""
_MAGIC = re.compile(rb"%(?:run|load)\b[^\r\n]*")


def linked_groups(program: Program) -> list[set[Path]]:
    """The sets of files that imports, loaders and sub-projects link, in the order of their paths."""
    snapshot, modules = program.snapshot, program.modules
    links = {path: _imported_by(program, path) for path in sorted(snapshot.scripts, key=str)}
    members: dict[Path | None, list[Path]] = defaultdict(list)
    for path in links:
        members[home := sub_project_of(program, path.parent)].append(path)
        links[path].update([home] if home else ())
    for group in list(_groups(links)):
        # As in `Index`, a program with a loader may load all that is in the folders of its top-level modules.
        for loader in group.intersection(program.index.loaders):
            links[loader] |= {modules.outermost(path).parent for path in group}
            links[loader] |= _named_by(program, loader, _FOR_A_LOADER, snapshot.contents[loader])
    if any(members):
        _link_by_name(program, links, members)
    return list(_groups(links))


def _link_by_name(
    program: Program, links: Mapping[Path, set[Path]], members: Mapping[Path | None, list[Path]]
) -> None:
    """Adds the links for dotted names in strings and settings, which a sub-project's loader may be given."""
    for path, stems in links.items():
        stems |= _named_by(program, path, _DOTTED_IN_QUOTES, program.snapshot.contents[path])
    loaders = set(program.index.loaders)
    for path, data in program.snapshot.surroundings.settings:
        home = sub_project_of(program, path.parent)
        named = {s for s in _named_by(program, path, _DOTTED, data) if sub_project_of(program, s) != home}
        # A file outside them all, such as `run.sh`, may start any.
        for user in (members.get(home, ()) if home else (*members.get(None, ()), *loaders)) if named else ():
            links[user] |= named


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
    modules, data = program.modules, program.snapshot.contents[path]
    found = {modules.outermost(path)}
    for each in {each for each in imports_in(data) if each.module or each.level}:
        found.update(modules.candidates(path, each.module, each.level, each.name))
        if isinstance(modules.resolve(path, each.module, each.level, each.name), External):
            found.update(() if is_catalogued(program, each.module) else _under_another_name(program, each))
            same_named = _outside_packages(program).get(each.module.rpartition(".")[2], ())
            takes = program.snapshot.naming(each.name) if same_named and each.name else ()
            found.update(other for other in same_named if is_notebook(other) or other in takes)
    for name in words_in(b" ".join(_MAGIC.findall(data))):
        found.update(_outside_packages(program).get(os.fsdecode(name), ()))
    return found


@remembered
def _outside_packages(program: Program) -> dict[str, list[Path]]:
    """The notebooks and top-level modules by name, which `%run` and importers of notebooks can reach."""
    found = defaultdict(list)
    for path in program.snapshot.scripts:
        if program.modules.outermost(path) == path:
            found[path.stem].append(path)
    return found


@remembered
def _under_another_name(program: Program, statement: Import) -> list[Path]:
    """What `from name.engine import run` may mean, if the repository is installed or cloned as `name`."""
    member, (_, *inner) = statement.name, statement.module.split(".")
    route = [*inner, *([member] if member and member != "*" else [])]
    modules = program.modules.stems_named(route[-1]) if route else ()
    holders = set(map(stem_of, program.snapshot.naming(member))) if member else ()
    return [*_ending_in(program, route, modules), *_ending_in(program, inner, holders)]


def _ending_in(program: Program, route: list[str], stems: Iterable[Path]) -> Iterator[Path]:
    """The stems to which the route leads from a folder that may be imported under another name."""
    modules = program.modules
    for stem in (stem for stem in stems if stem.name != "setup"):  # as in `from setuptools import setup`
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
