"""The modules and folders that one file may import or name, as far as bytes tell."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from codemods.analysis.memory import remembered
from codemods.analysis.program import Program
from codemods.analysis.project.modules import External, ProjectModule, stem_of
from codemods.analysis.unseen.unknown_code import is_catalogued
from codemods.source.discovery import is_top_of_project
from codemods.source.imports import Import, imports_in
from codemods.source.notebook import is_notebook
from codemods.source.searching import defined_in, has_word, words_in

_MOST_NAMESAKES = 20  # a word that so many modules are called points to none of them
_RENAMES_FOLDER = re.compile(rb"package[_-]dir")
_MAGIC = re.compile(rb"%(?:run|load)\b[^\r\n]*")


@remembered
def sub_project_of(program: Program, folder: Path) -> Path | None:
    """The outermost folder, at or above this one and below the root, that is packaged on its own."""
    root = program.snapshot.root
    if folder == root or not folder.is_relative_to(root):
        return None
    above = sub_project_of(program, folder.parent)
    if above or program.modules.is_package(folder.parent):
        return above
    return folder if is_top_of_project(folder) or any(folder.glob("*.dist-info")) else None


def imported_by(program: Program, path: Path) -> set[Path]:
    """The file's own package, and the modules and folders that its imports may mean."""
    modules, data = program.modules, program.snapshot.contents[path]
    found = {modules.outermost(path)}
    for each in {each for each in imports_in(data) if each.module or each.level}:
        found.update(_candidates(program, path, each))
        if isinstance(modules.resolve(path, each.module, each.level, each.name), External):
            found.update(_by_another_route(program, each))
    for name in words_in(b" ".join(_MAGIC.findall(data))):
        found.update(_outside_packages(program).get(os.fsdecode(name), ()))
    return found


def _candidates(program: Program, path: Path, statement: Import) -> list[Path]:
    """What the import may mean. A sub-project with a `utils` of its own does not take another's."""
    modules, home = program.modules, sub_project_of(program, path.parent)
    stems = modules.candidates(path, statement.module, statement.level, statement.name)
    if home and stems and isinstance(modules.resolve(path, *statement[:3]), External):
        own = modules.stems_named(statement.module.partition(".")[0])
        member = (*statement.module.split(".")[1:], statement.name or "")[0]
        others = (stem for stem in stems if not member or _offers(program, stem, member))
        return [stem for stem in own if stem.is_relative_to(home)] or list(others)
    return stems


@remembered
def _outside_packages(program: Program) -> dict[str, list[Path]]:
    """The notebooks and top-level modules by name, which `%run` and importers of notebooks can reach."""
    found = defaultdict(list)
    for path in program.snapshot.scripts:
        if program.modules.outermost(path) == path:
            found[path.stem].append(path)
    return found


@remembered
def _by_another_route(program: Program, statement: Import) -> list[Path]:
    """What an import that seems to be of outside code may mean all the same."""
    member, (top, *inner) = statement.name, statement.module.split(".")
    holders = set(program.snapshot.naming(member)) if member else set()
    # A notebook that `import_ipynb` loads, or a module that is named like a library's.
    same_named = _outside_packages(program).get((top, *inner)[-1], ())
    found = [
        path
        for path in same_named
        if (top == "ipynb" or not inner) and (is_notebook(path) or path in holders)
    ]
    if not is_catalogued(program, top):
        route = [*inner, *([member] if member and member != "*" else [])]
        found += _inside(program, top, route, program.modules.stems_named(route[-1]) if route else ())
        found += _inside(program, top, inner, set(map(stem_of, holders)))
    return found


def _inside(program: Program, name: str, route: list[str], stems: Iterable[Path]) -> Iterator[Path]:
    """The stems to which the route leads from a folder that may be installed or cloned under this name."""
    for stem in stems:
        if len(stem.parts) > len(route) and list(stem.parts[len(stem.parts) - len(route) :]) == route:
            folder = stem.parents[len(route) - 1] if route else stem
            if (route or program.modules.is_package(folder)) and _may_be_called(program, folder, name):
                yield stem


@remembered
def _may_be_called(program: Program, folder: Path, name: str) -> bool:
    """Whether it may be imported so: as the root, by a like name, or by one that its packaging gives."""
    root = program.snapshot.root
    if folder == root or name.lower() in re.sub(r"\W", "_", folder.name.lower()):
        return True
    home = sub_project_of(program, folder) or root
    if program.modules.is_package(folder.parent):
        return False
    texts = [data for path, data in program.snapshot.surroundings.settings if path.parent == home]
    texts.append(program.snapshot.contents.get(home / "setup.py", b""))
    return any(_RENAMES_FOLDER.search(text) and has_word(name.encode(), text) for text in texts)


def named_by(program: Program, path: Path, pattern: re.Pattern[bytes], data: bytes) -> set[Path]:
    """The modules that the pattern finds, as if this file imported them."""
    found = set[Path]()
    for module, member in {(module.decode(), member.decode()) for module, member in pattern.findall(data)}:
        if len(program.modules.stems_named(module)) <= _MOST_NAMESAKES:
            stems = _candidates(program, path, Import(module, 0, None, None))
            if member:
                found.update(stem for stem in stems if _offers(program, stem, member))
            elif len(modules := {stem for stem in stems if _sources(program, stem)}) == 1:
                found |= modules
    return found


@remembered
def _offers(program: Program, stem: Path, member: str) -> bool:
    """Whether the module or folder has the member."""
    inner = program.modules.submodule(ProjectModule(stem), member)
    return inner is not None or any(member in _members(program, path) for path in _sources(program, stem))


@remembered
def _members(program: Program, path: Path) -> set[str]:
    """What the module defines, and what a package passes on."""
    imports = imports_in(program.snapshot.contents[path]) if path.name == "__init__.py" else ()
    return {*program.snapshot.scan(path, defined_in), *(each.renamed or each.name or "" for each in imports)}


def _sources(program: Program, stem: Path) -> list[Path]:
    return [path for path in (Path(f"{stem}.py"), stem / "__init__.py") if path in program.snapshot.scripts]
