"""Finds the code that these passes look at, and makes the edits that they share."""

import ast
from collections.abc import Iterator
from itertools import filterfalse
from pathlib import Path

from codemods.operations import Operation, Replace, Surround
from codemods.queries import (
    Program,
    SourceFile,
    attribute_on,
    call_of,
    call_taking,
    flow_from,
    last_name,
    parent,
    reachable,
    reads_named,
    remembered,
    spliced,
)
from codemods.training.tensors.operations import VIEWS

_PRIMARY = ast.Name | ast.Attribute | ast.Subscript | ast.Call


def files_with(program: Program, *words: str, rare: str = "") -> list[SourceFile]:
    """The files with one of the words. In a very large package, only any with the `rare` phrase."""
    snapshot, ordinary = program.snapshot, _outside_large_packages(program)
    if len(ordinary) == len(snapshot.searched):
        paths = snapshot.mentioning(*words)
    else:
        paths = [path for path in ordinary if snapshot.has_any_in(path, *words)]
        paths += snapshot.mentioning(rare) if rare else ()
    return list(filter(None, map(snapshot.file, sorted(set(paths)))))


@remembered
def _outside_large_packages(program: Program) -> frozenset[Path]:
    return frozenset(filterfalse(program.index.is_in_large_package, program.snapshot.searched))


def calls_among(program: Program, files: list[SourceFile], module: str, *names: str) -> list[ast.Call]:
    """The files' calls of these functions or classes, taken from the module or from one inside it."""
    calls = (call_of(read) for file in files for name in names for read in reads_named(file, name))
    found = {call: program.callee_name(call) for call in calls if call}
    return [c for c, name in found.items() if name.startswith(f"{module}.") and name.split(".")[-1] in names]


def carriers_of(program: Program, start: ast.expr) -> Iterator[ast.AST]:
    """The uses of a tensor, and those of what is computed from it by operators and by changes of shape."""

    def onward(node: ast.AST) -> list[ast.AST]:
        above, method = parent(node), call_of(attribute_on(node))
        if isinstance(above, ast.BinOp) or (isinstance(above, ast.Subscript) and above.value is node):
            return flow_from(program, above).ends
        derived = method or call_taking(node)
        return flow_from(program, derived).ends if derived and last_name(derived) in VIEWS else []

    return iter(reachable(flow_from(program, start).ends, onward))


def is_index(node: ast.AST) -> bool:
    """Whether the node stands between the brackets of a subscript, as one of its indices."""
    above = parent(node)
    if isinstance(above, ast.Tuple):
        node, above = above, parent(above)
    return isinstance(above, ast.Subscript) and above.slice is node


def method_added(node: ast.expr, method: str) -> Operation:
    """The edit that calls a method on the node."""
    if isinstance(node, _PRIMARY):
        return Surround(node, "", f".{method}()")
    return Surround(node, "(", f").{method}()")


def method_renamed(call: ast.Call, name: str) -> Operation:
    """The edit that gives the call's method another name."""
    return Replace(call.func, spliced(call.func, {}).removesuffix(last_name(call)) + name)


def subject_text(attribute: ast.Attribute) -> str:
    """The code ahead of the attribute's dot, with any parentheses."""
    return spliced(attribute, {}).removesuffix(attribute.attr).rstrip().removesuffix(".")
