"""A quick test of whether a model is handed in by code out of sight, as a library's are."""

import ast
from collections.abc import Iterator

from codemods.analysis.local.definitions import Path, assigned_value, reaching
from codemods.analysis.local.scopes import class_of_self, scope_of
from codemods.analysis.local.syntax import Function, dotted, is_load, returned_values
from codemods.analysis.program import Program
from codemods.analysis.values.origins import items_of


def may_come_from_outside(program: Program, node: ast.expr) -> bool:
    """Whether plain copies lead back to a parameter, of no known class, whose callers are out of sight.

    That parameter is then among the node's origins. Finding all of those means entering every call on
    the way, which can parse much of a library; this enters only methods of `self`.
    """
    trail: list[tuple[ast.AST, Path]] = [(node, ())]
    seen: set[tuple[ast.AST, Path]] = set()
    for step, path in trail:
        # By its first item only: a loop that unpacks a variable into itself lengthens the path for ever.
        if (step, path[:1]) in seen:
            continue
        seen.add((step, path[:1]))
        if isinstance(step, ast.arg) and not path and _is_given_from_outside(program, step):
            return True
        trail += _sources(program, step, path)
    return False


def _is_given_from_outside(program: Program, parameter: ast.arg) -> bool:
    function = scope_of(parameter)
    if class_of_self(parameter) or not isinstance(function, Function):
        return False
    is_open = not program.calls.callers(function).found or bool(program.calls.callers(function).gaps)
    return is_open and not program.classes.of_instance(parameter)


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
