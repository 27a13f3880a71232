"""Which files can import a name from a module, through any chain of re-exports. Parses none of them."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from codemods.analysis.local.syntax import cached
from codemods.analysis.memory import remembered
from codemods.analysis.project.context import Project
from codemods.analysis.project.modules import Module, ProjectModule, stem_of
from codemods.source.file import SourceFile
from codemods.source.imports import Import, imports_in
from codemods.source.members import spellings_of
from codemods.source.phrases import GAP, follows, has_attribute
from codemods.source.searching import whole_words

_FEW_FILES = 300
_ENDS_A_VALUE = re.compile(GAP + rb"(?:[,)]|\." + GAP + rb"__dict__)")


@remembered
def possible_importers(project: Project, file: SourceFile, name: str) -> dict[Path, list[str]]:
    """The other files that may import the file's global, each with the names that it has there."""
    found: dict[Path, list[str]] = defaultdict(list)
    exports = [(stem_of(file.path), spelling) for spelling in (name, *_aliases(file).get(name, ()))]
    seen, starred = set(exports), _from_imports(project, "*")
    for stem, spelling in exports:
        modules = project.modules.spellings(stem)
        imports = _from_imports(project, spelling)
        by_name = [importer for module in modules for importer in imports.get(module, ())]
        by_star = [path for module in modules for path, _ in starred.get(module, ())]
        readers = {path for path, _ in by_name} | _through_module(project, stem, spelling)
        for path in readers | _naming(project, spelling).intersection(by_star):
            found[path].append(spelling)
        onward = [(path, renamed or spelling) for path, renamed in by_name]
        for path, next_spelling in (*onward, *((path, spelling) for path in by_star)):
            if (export := (stem_of(path), next_spelling)) not in seen:
                seen.add(export)
                exports.append(export)
    return {path: found[path] for path in sorted(found, key=str) if path != file.path}


def users_of_module_object(project: Project, stem: Path) -> Iterator[tuple[Path, list[str]]]:
    """The files that may import the module itself and use it as a value, each with its names for it."""
    for path in project.modules.naming_in_imports(stem.name):
        if names := project.snapshot.scan(path, _names_as_value, stem.name):
            yield path, names


def _names_as_value(module: str, data: bytes) -> list[str]:
    if not any(_is_used_whole(name.decode(), data) for name in spellings_of(module, data)):
        return []
    names = {each.renamed or module for each in imports_in(data) if module in _bound_parts(each)}
    return sorted(name for name in names if _is_used_whole(name, data))


def _bound_parts(statement: Import) -> list[str]:
    """`import a.b` gives access to both, and `import a.b as c` to the last alone."""
    parts = (statement.name or statement.module).split(".")
    return parts[-1:] if statement.renamed else parts


def _is_used_whole(name: str, data: bytes) -> bool:
    word = name.encode()
    return any(
        _ENDS_A_VALUE.match(data, at + len(word))
        or (follows((b"=",), data, at) and not data.startswith(b".", at + len(word)))
        for at in whole_words(word, data)
    )


@cached
def _aliases(file: SourceFile) -> dict[str, list[str]]:
    """For each top-level name, the names that are assigned from it, as in `Old = New`."""
    found = defaultdict(list)
    for statement in file.tree.body:
        match statement:
            case ast.Assign(targets=[ast.Name(id=alias)], value=ast.Name(id=name)):
                found[name].append(alias)
    return found


@remembered
def _from_imports(project: Project, name: str) -> dict[Module, list[tuple[Path, str | None]]]:
    """The files with `from module import name`, each with any new name, by the module."""
    snapshot, modules = project.snapshot, project.modules
    found = defaultdict(list)
    for path in snapshot.mentioning("import *") if name == "*" else snapshot.naming(name):
        for statement in _imports(project, path) if name.encode() in modules.imported_words_of(path) else ():
            if statement.name == name:
                module = modules.resolve(path, statement.module, statement.level, name)
                found[module].append((path, statement.renamed))
    return found


def _through_module(project: Project, stem: Path, name: str) -> set[Path]:
    """The files that may read `module.name`."""
    readers = _with_attribute(project, name)
    if len(readers) > _FEW_FILES:
        named: Iterable[Path] = readers & _naming(project, stem.name)
    else:  # each module that passes the name on would cost a search of the project
        named = _readers_by_module(project, name).get(stem.name, ())
    return {path for path in named if _may_hold_module(project, path, stem)}


@remembered
def _readers_by_module(project: Project, name: str) -> dict[str, list[Path]]:
    """The files that have the attribute, by the names of the project's modules that they have too."""
    found = defaultdict(list)
    for path in _with_attribute(project, name):
        for module in project.modules.named_in(path):
            found[module].append(path)
    return found


@remembered
def _with_attribute(project: Project, name: str) -> frozenset[Path]:
    snapshot, word = project.snapshot, name.encode()
    return frozenset(path for path in snapshot.naming(name) if snapshot.scan(path, has_attribute, word))


@remembered
def _may_hold_module(project: Project, path: Path, stem: Path) -> bool:
    """Whether the file may import the module: by name, within a package above it, or by a star."""
    top = project.modules.outermost(stem)
    routes = {*stem.parts[len(top.parts) - 1 :], "*"}
    if project.modules.imported_words_of(path).isdisjoint(word.encode() for word in routes):
        return False
    for statement in _imports(project, path):
        if statement.name in routes:
            return True
        if statement.name is None and not routes.isdisjoint(statement.module.split(".")):
            module = project.modules.resolve(path, statement.module, 0)
            if isinstance(module, ProjectModule) or project.modules.may_be_own(module):
                return True
    return False


@remembered
def _imports(project: Project, path: Path) -> list[Import]:
    return project.snapshot.scan(path, imports_in)


@remembered
def _naming(project: Project, name: str) -> frozenset[Path]:
    return frozenset(project.snapshot.naming(name))
