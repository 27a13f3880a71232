"""Finds the reads of a name or an attribute, under any alias that a file gives it."""

import ast
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from codemods.analysis.answers import Answer
from codemods.analysis.local.syntax import cached, call_of, is_load, sole_target
from codemods.analysis.project.context import Project
from codemods.source.file import SourceFile, parent


@cached
def reads_named(file: SourceFile, name: str) -> list[ast.expr]:
    """The file's reads of the name, of attributes called so, and of its aliases."""
    aliases = [alias.asname for alias in file.nodes(ast.alias) if alias.name == name and alias.asname]
    reads: list[ast.expr] = [*file.attributes.get(name, ())]
    for spelling in dict.fromkeys((name, *aliases)):
        reads += file.names.get(spelling, ())
    for node in list(reads):
        target = sole_target(parent(node))
        if isinstance(target, ast.Name) and is_load(node):
            reads += file.names.get(target.id, ())
    return list(dict.fromkeys(filter(is_load, reads)))


def reads_in(project: Project, spellings: Mapping[Path, Iterable[str]], at: ast.AST) -> Answer[ast.expr]:
    """The reads of some names in each of several files, for a search that starts at the node."""
    files = project.index.read(spellings, at)
    reads = (
        read for file in files.found for name in spellings[file.path] for read in reads_named(file, name)
    )
    return Answer(tuple(dict.fromkeys(reads)), files.gaps)


def in_path_order(files: Iterable[SourceFile]) -> list[SourceFile]:
    return sorted(set(files), key=lambda file: file.path)


def nodes_in(files: Iterable[SourceFile], *types: type) -> list[Any]:
    """The nodes of these types, file by file."""
    return [node for file in in_path_order(files) for node in file.nodes(*types)]


def attributes_named(files: Iterable[SourceFile], *names: str) -> Iterator[ast.Attribute]:
    """Each `anything.name` in the files."""
    return (node for file in files for name in names for node in file.attributes.get(name, ()))


def method_calls_named(files: Iterable[SourceFile], name: str) -> Iterator[ast.Call]:
    """Each `anything.name(...)` in the files."""
    return filter(None, map(call_of, attributes_named(files, name)))
