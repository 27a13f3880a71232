"""Tells whether code may be copied to another place."""

import ast

from codemods.queries import (
    Program,
    assigned_between,
    bound_on_every_path,
    dotted,
    file_of,
    is_load,
    is_pure,
    owner_of,
    position,
    reaching,
    read_in,
    scope_of,
)


def has_same_value(value: ast.expr, at: ast.AST) -> bool:
    """Whether the expression, were it written at `at`, would read the very same definitions."""
    if scope_of(value) is scope_of(at) and read_in(value) & assigned_between(
        *sorted((value, at), key=position)
    ):
        return False
    reads = (node for node in ast.walk(value) if isinstance(node, ast.Name | ast.Attribute) and is_load(node))
    return is_pure(value) and all(_means_the_same(read, at) for read in reads if dotted(read))


def _means_the_same(read: ast.expr, at: ast.AST) -> bool:
    variable = dotted(read) or ""
    binders = reaching(read, variable).binders
    if set(binders) != set(reaching(at, variable).binders):
        return False
    if isinstance(read, ast.Attribute):
        return reaching(read, variable).from_entry == reaching(at, variable).from_entry
    owner = owner_of(variable, read)
    if owner is not owner_of(variable, at):
        return False
    if owner is None:
        return file_of(read) is file_of(at)
    return (
        owner is not scope_of(at)
        or any(isinstance(b, ast.arg) for b in binders)
        or bound_on_every_path(at, binders)
    )


def variable_at(program: Program, read: ast.expr, at: ast.AST) -> str | None:
    """The variable that is read, if one of its name has the same origins at `at`, in any function."""
    variable = dotted(read)
    if variable is None or reaching(at, variable.partition(".")[0]).from_entry:
        return None
    return (
        variable
        if set(program.values.origins_at(variable, at)) == set(program.values.origins(read))
        else None
    )
