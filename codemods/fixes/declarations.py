"""Gives a name a value of None wherever new code could read it before anything has set it."""

import ast
from collections.abc import Sequence

from codemods.findings import CannotFix
from codemods.operations import Insert, Operation
from codemods.queries import (
    Program,
    bound_on_every_path,
    class_of_method,
    common_block,
    scope_of,
    statement_in,
)


def declare_if_unbound(name: str, targets: Sequence[ast.AST], needs: Sequence[ast.AST]) -> list[Operation]:
    """Inserts `name = None` ahead of the branches that bind it, unless one always runs before each need."""
    if all(bound_on_every_path(need, targets) for need in needs):
        return []
    block = common_block([*targets, *needs])
    first = statement_in(block, targets[0]) if block else None
    if first is None or not all(bound_on_every_path(need, [first]) for need in needs):
        raise CannotFix(f"`{name}` may be needed before it is made")
    return [Insert(first, "before", f"{name} = None")]


def declare_on_base(
    program: Program, name: str, setters: Sequence[ast.AST], reader: ast.AST
) -> list[Operation]:
    """Inserts a class attribute of None if the reader's method serves classes that never set `self.name`."""
    classes = program.classes
    base = class_of_method(scope_of(reader))
    setting = {class_of_method(scope_of(node)) for node in setters}
    if base is None or "." not in name:
        return []
    for cls in (base, *classes.descendants(base)):
        has_instances = program.calls.constructions(cls) or not classes.descendants(cls)
        if has_instances and setting.isdisjoint(classes.lineage(cls)):
            first = base.body[ast.get_docstring(base) is not None]
            return [Insert(first, "above", f"{name.partition('.')[2]} = None\n")]
    return []
