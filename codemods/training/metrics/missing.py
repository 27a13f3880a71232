"""Tells whether a metric may be missing in some rounds: None, a placeholder, or an item that is left out."""

import ast

from codemods.analysis.local.conditions import known_at
from codemods.analysis.local.containers import items_of
from codemods.analysis.local.control_flow import graph_of
from codemods.analysis.local.definitions import Path
from codemods.analysis.local.graphs import reachable
from codemods.analysis.local.syntax import Function, executed, is_none, last_name, statement_of
from codemods.analysis.program import Program
from codemods.analysis.values.trails import Lead, Trails
from codemods.source.file import parent


def may_be_none(program: Program, node: ast.AST, path: Path = ()) -> bool:
    """Whether it may be None: as written, from `d.get(key)`, or from a function that may return nothing."""
    if any(map(is_none, program.values.origins(node, path))):
        return True
    for source, rest in _trail(program, node, path):
        if isinstance(source, ast.Call) and not rest:
            functions = (link.function for link in program.calls.links(source) if not link.constructs)
            is_lookup = last_name(source) == "get" and len(source.args) == 1
            if is_lookup or any(_may_return_nothing(f) for f in functions if not _is_stub(f)):
                return True
    return False


def _is_stub(function: Function) -> bool:
    """Whether it is an abstract method, which a subclass replaces."""
    return all(
        isinstance(getattr(s, "value", s), ast.Constant | ast.Pass) and not isinstance(s, ast.Return)
        for s in function.body
    )


def _may_return_nothing(function: Function) -> bool:
    if any(isinstance(node, ast.Return) and node.value is None for node in executed(function)):
        return True
    graph = graph_of(function)
    reached = reachable(
        [graph.entry], lambda point: () if isinstance(point, ast.Return) else graph.successors.get(point, ())
    )
    return graph.exit in reached


def placeholder_for(program: Program, node: ast.AST, path: Path) -> ast.AST | None:
    """What some rounds get in place of a measurement, other than None."""
    trail = _trail(program, node, path)
    for source, rest in trail:
        if rest and isinstance(source, ast.Dict | ast.Tuple | ast.Constant) and not is_none(source):
            is_filled_later = isinstance(parent(source), ast.Assign | ast.AnnAssign)
            if (
                not is_filled_later
                and not items_of(source, rest[0])
                and None not in getattr(source, "keys", ())
            ):
                return source
    return next((s for s, rest in trail if not rest and _is_fixed(s) and _is_for_some_rounds(s)), None)


def _is_fixed(node: ast.AST) -> bool:
    if not isinstance(node, ast.expr):
        return False
    if isinstance(node, ast.UnaryOp):
        return _is_fixed(node.operand)
    if isinstance(node, ast.Call):
        return last_name(node) in ("float", "tensor") and all(map(_is_fixed, node.args))
    return (isinstance(node, ast.Constant) and not is_none(node)) or last_name(node) in ("inf", "nan")


def _is_for_some_rounds(node: ast.AST) -> bool:
    """Whether it depends on the round's number, unlike the 0 that is returned for want of any data."""
    above = parent(node)
    if isinstance(above, ast.IfExp):
        tests = [above.test]
    else:
        tests = [term.test for term in known_at(node)] if isinstance(statement_of(node), ast.Return) else []
    parts = (part for test in tests for part in ast.walk(test))
    return any(isinstance(part, ast.Mod) or "epoch" in last_name(part).lower() for part in parts)


def _trail(program: Program, node: ast.AST, path: Path) -> list[tuple[ast.AST, Path]]:
    """The expressions that the value is copied from, with the calls that return it."""
    trails = Trails(program, is_end=lambda source: isinstance(source, ast.arg))
    return [(lead.node, lead.path) for lead in trails.leads(Lead(node, path))]
