"""Which of a repository's files may run together, as far as bytes tell. It errs towards too many."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from codemods.analysis.local.graphs import reachable
from codemods.analysis.program import Program
from codemods.engine.link_targets import imported_by, named_by, sub_project_of

_DOTTED_IN_QUOTES = re.compile(rb"""["'](\w+)\.(\w+)""")
_DOTTED = re.compile(rb"(?<![\w./-])(\w+)\.(\w+)")
_FOR_A_LOADER = re.compile(rb"""["'/](\w+)(?:\.py\b|\.["'{%]|["']\s*\))()""")
"""They find a module and member in `"module.Class"`, `"module.py"`, `f"module.{x}"`, `("module")`."""


def linked_groups(program: Program) -> list[set[Path]]:
    """The sets of files that imports, loaders and sub-projects link, in the order of their paths."""
    snapshot, modules = program.snapshot, program.modules
    links = {path: imported_by(program, path) for path in sorted(snapshot.scripts, key=str)}
    members: dict[Path | None, list[Path]] = defaultdict(list)
    for path in links:
        members[home := sub_project_of(program, path.parent)].append(path)
        links[path].update([home] if home else ())
    for group in list(_groups(links)):
        # As in `Index`, a program with a loader may load all that is in the folders of its top-level modules.
        folders = {
            modules.outermost(path).parent for path in group if not sub_project_of(program, path.parent)
        }
        for loader in group.intersection(program.index.loaders):
            links[loader] |= folders | named_by(program, loader, _FOR_A_LOADER, snapshot.contents[loader])
    if any(members):
        _link_by_name(program, links, members)
    return list(_groups(links))


def _link_by_name(
    program: Program, links: Mapping[Path, set[Path]], members: Mapping[Path | None, list[Path]]
) -> None:
    """Adds the links for dotted names in strings and settings, which a sub-project's loader may be given."""
    for path, stems in links.items():
        stems |= named_by(program, path, _DOTTED_IN_QUOTES, program.snapshot.contents[path])
    loaders = set(program.index.loaders)
    for path, data in program.snapshot.surroundings.settings:
        home = sub_project_of(program, path.parent)
        named = {s for s in named_by(program, path, _DOTTED, data) if sub_project_of(program, s) != home}
        # A file outside them all, such as `run.sh`, may start any.
        for user in (members.get(home, ()) if home else (*members.get(None, ()), *loaders)) if named else ():
            links[user] |= named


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
