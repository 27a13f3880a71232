"""Tells whether a metric may be missing in some rounds: None, a placeholder, or an item that is left out."""

import ast

from codemods.analysis.budget import Limit
from codemods.analysis.local.conditions import known_at
from codemods.analysis.local.control_flow import graph_of
from codemods.analysis.local.definitions import Path, assigned_value, reaching, selector_of
from codemods.analysis.local.syntax import (
    Function,
    dotted,
    executed,
    is_load,
    is_none,
    last_name,
    returned_values,
    statement_of,
)
from codemods.analysis.program import Program
from codemods.analysis.values.origins import items_of
from codemods.source.file import parent


def may_be_none(program: Program, node: ast.AST, path: Path = ()) -> bool:
    if any(map(is_none, program.values.origins(node, path))):
        return True
    for source, rest in _trail(program, node, path):
        if isinstance(source, ast.Call) and not rest:
            links = [link for link in program.calls.links(source) if not link.constructs]
            links = [link for link in links if not _is_stub(link.function)]
            is_lookup = last_name(source) == "get" and len(source.args) == 1
            if is_lookup or any(_may_return_nothing(link.function) for link in links):
                return True
    return False


def _is_stub(function: Function) -> bool:
    """An abstract method, which a subclass replaces."""
    return all(
        isinstance(getattr(s, "value", s), ast.Constant | ast.Pass) and not isinstance(s, ast.Return)
        for s in function.body
    )


def _may_return_nothing(function: Function) -> bool:
    if any(isinstance(node, ast.Return) and node.value is None for node in executed(function)):
        return True
    graph = graph_of(function)
    reached = [graph.entry]
    for point in reached:
        if not isinstance(point, ast.Return):
            reached += [
                following for following in graph.successors.get(point, ()) if following not in reached
            ]
    return graph.exit in reached


def stand_in_for(program: Program, node: ast.AST, path: Path) -> ast.AST | None:
    """What some rounds get in place of a measurement, other than None."""
    trail = _trail(program, node, path)
    shapes = [(s, rest) for s, rest in trail if rest and isinstance(s, ast.Dict | ast.Tuple | ast.Constant)]
    for shape, rest in shapes:
        is_filled_later = isinstance(parent(shape), ast.Assign | ast.AnnAssign)
        if not is_none(shape) and not is_filled_later and not items_of(shape, rest[0]):
            if None not in getattr(shape, "keys", ()):
                return shape
    for source, rest in trail:
        if not rest and isinstance(source, ast.expr) and _is_fixed(source) and _is_for_some_rounds(source):
            return source
    return None


def _is_fixed(node: ast.expr) -> bool:
    if isinstance(node, ast.UnaryOp):
        return _is_fixed(node.operand)
    if isinstance(node, ast.Call):
        return last_name(node) in ("float", "tensor") and all(map(_is_fixed, node.args))
    return (isinstance(node, ast.Constant) and not is_none(node)) or last_name(node) in ("inf", "nan")


def _is_for_some_rounds(node: ast.expr) -> bool:
    """Not the 0 that is returned for want of any data."""
    above = parent(node)
    if isinstance(above, ast.IfExp):
        tests = [above.test]
    else:
        tests = [term.test for term in known_at(node)] if isinstance(statement_of(node), ast.Return) else []
    parts = (part for test in tests for part in ast.walk(test))
    return any(isinstance(part, ast.Mod) or "epoch" in last_name(part).lower() for part in parts)


def _trail(program: Program, node: ast.AST, path: Path) -> list[tuple[ast.AST, Path]]:
    """The expressions that the value is copied from, with the calls that return it."""
    found = [(node, path)]
    seen = set(found)
    for source, rest in found:
        if program.budget.exceeds(Limit.DEPTH, len(rest), source):
            continue
        for lead in _earlier(program, source, rest):
            if lead not in seen:
                seen.add(lead)
                found.append(lead)
    return found


def _earlier(program: Program, node: ast.AST, path: Path) -> list[tuple[ast.AST, Path]]:
    match node:
        case ast.Name() | ast.Attribute() if not is_load(node):
            source = assigned_value(node)
            return [(source[0], source[1] + path)] if source else []
        case ast.Name() | ast.Attribute():
            found = list(reaching(node, dotted(node) or "_").binders)
            if isinstance(node, ast.Attribute) and not found:
                bases = program.values.objects(node.value)
                found = [
                    member for base in bases for member in program.classes.members(base, node.attr, node)
                ]
            return [(binder, path) for binder in found]
        case ast.Subscript(value=base, slice=index):
            return [(base, (selector_of(index), *path))]
        case ast.IfExp(body=one, orelse=other):
            return [(one, path), (other, path)]
        case ast.BoolOp(values=choices):
            return [(choices[-1], path)]
        case ast.Call():
            links = (link for link in program.calls.links(node) if not link.constructs)
            return [(value, path) for link in links for value in returned_values(link.function)]
    return [(item, path[1:]) for item in items_of(node, path[0])] if path else []
