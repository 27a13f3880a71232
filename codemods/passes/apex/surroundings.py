"""Where a node stands, which calls lead to it, and searches over several files or classes."""

import ast
from collections.abc import Iterable, Iterator
from typing import Any

from codemods.queries import (
    Answer,
    Function,
    Link,
    Program,
    SourceFile,
    call_of,
    class_of_method,
    contains,
    scope_of,
)


def is_within(node: ast.AST, parts: Iterable[ast.AST]) -> bool:
    """Whether the node is one of the parts, or inside one."""
    return any(contains(part, node) for part in parts)


def is_in_constructor(node: ast.AST) -> bool:
    return getattr(scope_of(node), "name", "") == "__init__"


def is_in_layer(program: Program, node: ast.AST) -> bool:
    """Whether the node is in a method of a `torch.nn.Module`."""
    owner = class_of_method(scope_of(node))
    return owner is not None and "torch.nn.Module" in program.classes.external_bases(owner)


def may_run_in_forward(program: Program, node: ast.AST) -> bool:
    """Whether the node is in a layer's method other than its constructor."""
    return not is_in_constructor(node) and is_in_layer(program, node)


def callers_around(program: Program, node: ast.AST) -> Answer[Link]:
    """The callers of the function that the node is in. Code outside a function has none."""
    scope = scope_of(node)
    return program.calls.callers(scope) if isinstance(scope, Function) else Answer()


def all_call_sites(program: Program, node: ast.AST) -> list[ast.Call]:
    """The calls of the function that the node is in, or nothing unless they can all be seen."""
    callers = callers_around(program, node)
    return [] if callers.gaps else [link.call for link in callers.found]


def methods_run_for(program: Program, classes: Iterable[ast.ClassDef], *names: str) -> list[Function]:
    """The methods of these names that each class defines or inherits."""
    lineages = map(program.classes.lineage, classes)
    found = (m for lineage in lineages for name in names for m in program.classes.declared(lineage, name))
    return [method for method in found if isinstance(method, Function)]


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
