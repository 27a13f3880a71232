"""Writes to a field or an item that go through another name for the object that holds it.

These queries show that a write exists. They carry no gaps, so an empty list does not show that none does.
"""

import ast
from collections.abc import Iterable

from codemods.analysis.local.containers import Write, assignment_to, attribute_table, item_writes_by
from codemods.analysis.local.definitions import Selector
from codemods.analysis.local.scopes import class_of_self, parameters, scope_of
from codemods.analysis.local.syntax import Function, attribute_on, call_of, call_taking, is_load, last_name
from codemods.analysis.memory import remembered
from codemods.analysis.program import Program
from codemods.analysis.values.uses import flow_from


def aliases_of(program: Program, holder: ast.expr) -> list[ast.AST]:
    """The nodes from which all uses of an object flow: its origins, and each `self` of its class."""
    found: list[ast.AST] = []
    for origin in program.values.objects(holder):
        if not isinstance(origin, ast.AST):
            continue
        found.append(origin)
        if class_of_self(origin):
            classes = program.classes.of_instance(origin)
            found += (call for cls in classes for call in program.calls.constructions(cls))
        methods = (
            m for cls in program.classes.instance_lineage(origin) for m in cls.body if isinstance(m, Function)
        )
        found += (first for method in methods for first in parameters(method)[:1] if class_of_self(first))
    return list(dict.fromkeys(found))


def field_writes(program: Program, field: ast.Attribute) -> list[Write]:
    """The writes that may set the attribute once its object is built."""
    return [
        write
        for use in _uses_of_aliases(program, field.value)
        if not (class_of_self(use) and getattr(scope_of(use), "name", "") in ("__init__", "__post_init__"))
        for write in attribute_writes_by(program, use)
        if write.may_set(field.attr)
    ]


def item_writes(program: Program, container: ast.expr, key: Selector) -> list[Write]:
    """The writes that may set the item."""
    writes = (
        write for start in aliases_of(program, container) for write in _item_writes_from(program, start)
    )
    return [write for write in dict.fromkeys(writes) if write.may_set(key)]


@remembered
def _item_writes_from(program: Program, start: ast.AST) -> list[Write]:
    """A config is read in hundreds of places, and written in few."""
    return [write for use in flow_from(program, start).found for write in item_writes_by(use)]


def _uses_of_aliases(program: Program, holder: ast.expr) -> Iterable[ast.expr]:
    return dict.fromkeys(
        use for start in aliases_of(program, holder) for use in flow_from(program, start).found
    )


def attribute_writes_by(program: Program, use: ast.AST) -> list[Write]:
    """The changes that this read of an object makes to its attributes, also by `setattr` or `__dict__`."""
    member, outer = attribute_on(use), call_taking(use)
    if member and not is_load(member):
        return [Write(member) if member.attr == "__dict__" else assignment_to(member, member)]
    if table := attribute_table(use):
        return [write for alias in flow_from(program, table).found for write in item_writes_by(alias)]
    if (call := call_of(member) or outer) and last_name(call) in ("setattr", "__setattr__"):
        if len(call.args) > 1 and call.args[-1] is not use:
            return [Write(call, *call.args[-2:])]
    return [Write(member)] if member and member.attr == "__setattr__" else []
