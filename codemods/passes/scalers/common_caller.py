"""Relates two calls in different functions by the one function that leads to both."""

import ast

from codemods.queries import Program, call_sites, reachable, scope_of

Route = list[ast.Call]
"""A call, the call of the function that holds it, and so on outwards."""


def routes_to(program: Program, one: ast.Call, other: ast.Call) -> tuple[Route, Route] | None:
    """The routes from both calls to a function that they share. Each helper on them has one known caller."""
    ours, theirs = _route(program, one), _route(program, other)
    scopes = list(map(scope_of, theirs))
    for index, call in enumerate(ours):
        if scope_of(call) in scopes:
            return ours[: index + 1], theirs[: scopes.index(scope_of(call)) + 1]
    return None


def _route(program: Program, call: ast.Call) -> Route:
    def sole_call_site(inner: ast.Call) -> list[ast.Call]:
        sites = call_sites(program, inner)
        return sites if len(sites) == 1 and len(program.calls.links(sites[0])) == 1 else []

    return list(reachable([call], sole_call_site))
