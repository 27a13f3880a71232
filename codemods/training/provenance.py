"""A quick test of whether a model is handed in by code out of sight, as a library's are."""

import ast
from collections.abc import Iterator

from codemods.analysis.definitions import Path, assigned_value, reaching
from codemods.analysis.program import Program
from codemods.analysis.scopes import class_of_self, scope_of
from codemods.analysis.syntax import Function, dotted, is_load, returned_values
from codemods.analysis.values import items_of

_LONGEST_TRAIL = 200


def may_come_from_outside(program: Program, node: ast.expr) -> bool:
    """Whether plain copies lead back to a parameter, of no known class, of a function that nothing calls.

    That parameter is then among the node's origins. Finding all of those means entering every call on
    the way, which can parse much of a library; this enters only methods of `self`.
    """
    trail: list[tuple[ast.AST, Path]] = [(node, ())]
    for step, path in trail:
        if isinstance(step, ast.arg) and not path and _is_given_from_outside(program, step):
            return True
        if len(trail) < _LONGEST_TRAIL:
            trail += [source for source in _sources(program, step, path) if source not in trail]
    return False


def _is_given_from_outside(program: Program, parameter: ast.arg) -> bool:
    function = scope_of(parameter)
    if class_of_self(parameter) or not isinstance(function, Function):
        return False
    return not program.calls.callers(function).found and not program.classes.of_instance(parameter)


def _sources(program: Program, node: ast.AST, path: Path) -> Iterator[tuple[ast.AST, Path]]:
    match node:
        case ast.arg() if isinstance(function := scope_of(node), Function) and not class_of_self(node):
            given = (link.argument_for(node) for link in program.calls.callers(function).found)
            yield from ((value, path) for value in given if value)
        case ast.Name() | ast.Attribute() if not is_load(node):
            if source := assigned_value(node):
                yield source[0], source[1] + path
        case ast.Name() | ast.Attribute() if variable := dotted(node):
            local = reaching(node, variable)
            yield from ((binder, path) for binder in local.binders)
            if isinstance(node, ast.Attribute) and local.from_entry and class_of_self(node.value):
                owners = program.values.objects(node.value)
                yield from ((m, path) for o in owners for m in program.classes.members(o, node.attr, node))
        case ast.Call(func=ast.Attribute(value=owner, attr=name)) if class_of_self(owner):
            methods = (link.function for link in program.calls.links(node) if link.function.name == name)
            yield from ((value, path) for method in methods for value in returned_values(method))
        case ast.Tuple() if path:
            yield from ((item, path[1:]) for item in items_of(node, path[0]))
