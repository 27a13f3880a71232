"""Adds disabled scalers for the callers and instances that never pass an `amp.initialize`."""

import ast

from codemods.findings import CannotFix
from codemods.fixes.threading import Threader
from codemods.operations import Insert
from codemods.passes.apex.apex_amp.draft import Draft
from codemods.passes.apex.apex_amp.scaler.placement import Placement
from codemods.queries import (
    Function,
    Program,
    Scope,
    class_of_method,
    parameters,
    parent,
    scope_of,
    statement_of,
)


def add_defaults(draft: Draft, threader: Threader, placements: list[Placement]) -> None:
    """Sets a disabled scaler in each function that may be given None, and in constructors."""
    program = draft.program
    for function, name in threader.optional.items():
        if function in threader.readers:
            scaler = draft.disabled("GradScaler", function.body[-1])
            draft.add(at_start(function, f"if {name} is None:\n\t{name} = {scaler}"))
    for scope, name in threader.defined_in.items():
        owner = threader.owner_in(scope)
        if not owner:
            continue
        may_skip = any(p.needs_default and scope_of(p.top) is scope for p in placements)
        users = set(map(scope_of, threader.read_from_outside[scope]))
        if may_skip or scope in threader.holders or not _always_runs_first(program, owner, scope, users):
            constructor = constructor_among(program, program.classes.lineage(owner)[::-1])
            if not constructor:
                raise CannotFix(
                    f"`{name}` would be missing until amp is set up; give `{owner.name}` a constructor"
                )
            attribute = f"{parameters(constructor)[0].arg}.{name.partition('.')[2]}"
            scaler = draft.disabled("GradScaler", constructor.body[-1])
            draft.add(at_start(constructor, f"{attribute} = {scaler}"))


def constructor_among(program: Program, classes: list[ast.ClassDef]) -> Function | None:
    """The `__init__` of the first of the classes that has one."""
    found = next(iter(program.classes.declared(classes, "__init__")), None)
    return found if isinstance(found, Function) else None


def _always_runs_first(program: Program, owner: ast.ClassDef, method: Scope, users: set[Scope]) -> bool:
    """Whether no instance can run one of the scaler's users without having run the owner's method."""
    assert isinstance(method, Function)
    classes = program.classes
    if not users:
        return True
    unrelated = {
        cls for user in users if (cls := class_of_method(user)) and owner not in classes.lineage(cls)
    }
    if method.name == "__init__":
        return unrelated.isdisjoint(classes.family(owner))
    if unrelated or classes.declared(classes.descendants(owner), method.name):
        return False
    run_by_it = {method, *program.calls.functions_run_by(method)}
    links = (link for f in users if isinstance(f, Function) for link in program.calls.callers(f).found)
    if users <= run_by_it and all(scope_of(link.call) in run_by_it for link in links):
        return True
    # A constructor calls it, outside any branch or loop.
    around = (parent(statement_of(link.call)) for link in program.calls.callers(method).found)
    return any(getattr(node, "name", "") == "__init__" for node in around)


def at_start(function: Function, code: str) -> Insert:
    """Inserts the code first in the function, after any docstring and call of the base constructor."""
    opening = function.body[ast.get_docstring(function) is not None :]
    if opening and "__init__" in ast.unparse(opening[0]) and isinstance(opening[0], ast.Expr):
        return Insert(opening[0], "after", code)
    return Insert(opening[0], "above", code) if opening else Insert(function.body[0], "after", code)
