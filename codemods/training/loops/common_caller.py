"""Relates two calls in different functions by the one function that leads to both."""

import ast

from codemods.analysis.local.scopes import scope_of
from codemods.analysis.local.syntax import Function
from codemods.analysis.program import Program

Route = list[ast.Call]
"""A call, the call of the function that holds it, and so on outwards."""


def routes_to(program: Program, one: ast.Call, other: ast.Call) -> tuple[Route, Route] | None:
    """Routes that end in the same function. Each helper on them has one known caller, and no rival."""
    ours, theirs = _route(program, one), _route(program, other)
    scopes = list(map(scope_of, theirs))
    for index, call in enumerate(ours):
        if scope_of(call) in scopes:
            return ours[: index + 1], theirs[: scopes.index(scope_of(call)) + 1]
    return None


def _route(program: Program, call: ast.Call) -> Route:
    route = [call]
    while isinstance(helper := scope_of(route[-1]), Function):
        links = program.calls.callers(helper).found
        if len(links) != 1 or links[0].call in route or len(program.calls.links(links[0].call)) != 1:
            break
        route.append(links[0].call)
    return route
