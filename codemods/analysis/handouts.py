"""Functions and classes that are handed to a registry, a thread or other code that calls them unseen."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from codemods.analysis.lookups import lookups_calling
from codemods.analysis.memory import remembered
from codemods.analysis.scopes import class_of_method, parameters, scope_of
from codemods.analysis.syntax import (
    Function,
    argument,
    call_taking,
    decorator_names,
    is_only_looked_at,
    last_name,
)
from codemods.source.file import parent

if TYPE_CHECKING:
    from codemods.analysis.calls import Link
    from codemods.analysis.program import Program

_ARGUMENTS_AHEAD = {"Process": 0, "Thread": 0, "spawn": 1, "start_processes": 1}
"""How many arguments each of these puts ahead of its `args`."""


def indirect_arguments(program: Program, parameter: ast.arg, function: Function) -> list[ast.AST]:
    """What such code may pass for the parameter. The parameter itself stands for anything."""
    return [_passed_for(parameter, function, place) or parameter for place in _handouts(program, function)]


def is_in_unused_factory(program: Program, link: Link) -> bool:
    """Whether the caller is one of the class's own methods such as `from_config`, which nothing names."""
    factory, owner = scope_of(link.call), class_of_method(link.function)
    return (
        link.constructs
        and owner is not None
        and isinstance(factory, Function)
        and not decorator_names(factory).isdisjoint(("classmethod", "staticmethod"))
        and scope_of(factory) in program.classes.family(owner)
        and not program.calls.references(factory)
    )


@remembered
def _handouts(program: Program, function: Function) -> list[ast.AST]:
    owner = class_of_method(function)
    if owner is None or function.name != "__init__":
        return _handouts_of(program, function, function)
    classes = program.classes
    heirs = (
        c for c in classes.descendants(owner) if function in classes.declared(classes.lineage(c), "__init__")
    )
    return [place for cls in (owner, *heirs) for place in _handouts_of(program, cls, function)]


def _handouts_of(program: Program, definition: Function | ast.ClassDef, body: Function) -> list[ast.AST]:
    reads = (read for read in program.calls.references(definition) if _is_handed_out(program, read))
    found: list[ast.AST] = [read for read in reads if definition in program.values.origins(read)]
    found += [d for d in definition.decorator_list if "register" in last_name(d).lower()]
    return found + lookups_calling(program, definition, body)


def _is_handed_out(program: Program, read: ast.expr) -> bool:
    call = call_taking(read)
    if call is None:
        return isinstance(parent(read), ast.Dict)
    return (
        not is_only_looked_at(read) and last_name(call) != "partial" and not program.calls.is_seen_into(call)
    )


def _passed_for(parameter: ast.arg, function: Function, handout: ast.AST) -> ast.expr | None:
    call, positional = call_taking(handout), parameters(function)[bool(class_of_method(function)) :]
    if call is None or last_name(call) not in _ARGUMENTS_AHEAD or parameter not in positional:
        return None
    index = positional.index(parameter) - _ARGUMENTS_AHEAD[last_name(call)]
    given: list[ast.expr] = getattr(argument(call, 1, "args"), "elts", [])
    is_plain = not any(isinstance(item, ast.Starred) for item in given)
    return given[index] if is_plain and 0 <= index < len(given) else None
