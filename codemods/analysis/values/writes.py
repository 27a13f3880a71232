"""Writes to a field or an item that go through another name for the object that holds it."""

import ast
from collections.abc import Iterator

from codemods.analysis.local.computed_names import may_spell
from codemods.analysis.local.definitions import EACH, Selector, selector_of
from codemods.analysis.local.scopes import class_of_self, parameters, scope_of
from codemods.analysis.local.syntax import (
    Function,
    attribute_on,
    call_of,
    call_taking,
    dotted,
    is_load,
    last_name,
)
from codemods.analysis.program import Program
from codemods.analysis.values.uses import flow_from
from codemods.source.file import parent


def aliases_of(program: Program, holder: ast.expr) -> list[ast.AST]:
    """Where the object is made, and the `self` of each of its methods."""
    found: list[ast.AST] = []
    for origin in program.values.objects(holder):
        if not isinstance(origin, ast.AST):
            continue
        found.append(origin)
        if class_of_self(origin):
            classes = program.classes.of_instance(origin)
            found += (call for cls in classes for call in program.calls.constructions(cls))
        methods = (m for cls in program.classes.behind(origin) for m in cls.body if isinstance(m, Function))
        found += (first for method in methods for first in parameters(method)[:1] if class_of_self(first))
    return list(dict.fromkeys(found))


def field_writes(program: Program, field: ast.Attribute) -> list[ast.expr]:
    """The targets and calls that may set the attribute once its holder is built."""
    uses = (use for start in aliases_of(program, field.value) for use in flow_from(program, start).found)
    return [
        write
        for use in dict.fromkeys(uses)
        if not (class_of_self(use) and getattr(scope_of(use), "name", "") in ("__init__", "__post_init__"))
        for write in _set_through(program, use, field.attr)
    ]


def item_writes(program: Program, holder: ast.expr, key: Selector) -> list[ast.expr]:
    """The targets that may set the item."""
    flows = (flow_from(program, start) for start in aliases_of(program, holder))
    uses = dict.fromkeys(use for flow in flows for use in flow.found)
    return [write for use in uses for write in _item_set_through(use, key)]


def _set_through(program: Program, use: ast.expr, name: str) -> Iterator[ast.expr]:
    member, taker = attribute_on(use), call_taking(use)
    table: ast.expr | None = None
    if member and member.attr == name and not is_load(member):
        yield member
    elif member and member.attr == "__dict__":
        table = member
    elif taker and dotted(taker.func) == "vars":
        table = taker
    elif (call := call_of(member) or taker) and last_name(call) in ("setattr", "__setattr__"):
        if len(call.args) > 1 and call.args[-1] is not use and may_spell(call.args[-2], name):
            yield call
    if isinstance(table, ast.Attribute) and not is_load(table):
        yield table
    elif table:
        for alias in flow_from(program, table).found:
            yield from _item_set_through(alias, name)
            if (call := call_of(attribute_on(alias))) and last_name(call) in ("update", "__setitem__"):
                if call.args or any(given.arg in (None, name) for given in call.keywords):
                    yield call


def _item_set_through(use: ast.expr, key: Selector) -> Iterator[ast.expr]:
    above = parent(use)
    if isinstance(above, ast.Subscript) and above.value is use and isinstance(above.ctx, ast.Store):
        if key is EACH or selector_of(above.slice) in (EACH, key):
            yield above
