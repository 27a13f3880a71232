"""The calls that lead to a node."""

import ast
from collections.abc import Iterator
from functools import partial

from codemods.analysis.answers import Answer
from codemods.analysis.local.graphs import reachable
from codemods.analysis.local.scopes import scope_of
from codemods.analysis.local.syntax import Function
from codemods.analysis.program import Program
from codemods.analysis.project.records import Link


def callers_around(program: Program, node: ast.AST) -> Answer[Link]:
    """The callers of the function that holds the node. Code outside a function has none."""
    scope = scope_of(node)
    return program.calls.callers(scope) if isinstance(scope, Function) else Answer()


def call_sites(program: Program, node: ast.AST) -> list[ast.Call]:
    """The known calls of the function that holds the node."""
    return [link.call for link in callers_around(program, node).found]


def calls_leading_to(program: Program, node: ast.AST) -> Iterator[ast.AST]:
    """The node itself, its call sites, theirs, and so on."""
    return reachable([node], partial(call_sites, program))


def all_call_sites(program: Program, node: ast.AST) -> list[ast.Call]:
    """The calls of the function that the node is in, or nothing unless they can all be seen."""
    callers = callers_around(program, node)
    return [] if callers.gaps else [link.call for link in callers.found]
