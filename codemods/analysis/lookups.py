"""Functions and classes that are fetched by a name chosen at run time, as in `getattr(models, args.arch)`."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from codemods.analysis.calls import reads_in
from codemods.analysis.definitions import may_be_module
from codemods.analysis.importers import holders_of_module, possible_importers
from codemods.analysis.memory import remembered
from codemods.analysis.modules import stem_of
from codemods.analysis.scopes import accepts, loads, scope_of
from codemods.analysis.syntax import (
    Function,
    attribute_on,
    cached,
    call_of,
    call_taking,
    dotted,
    has_unpacking,
    is_load,
    is_only_looked_at,
    last_name,
    sole_target,
)
from codemods.source.file import SourceFile, file_of, parent

if TYPE_CHECKING:
    from codemods.analysis.program import Program

_FETCH_NOTHING = frozenset({"reload", "dir"})


class _Lookup(NamedTuple):
    result: ast.expr
    key: ast.expr | None = None
    """None if the whole module is handed on."""


def lookups_calling(program: Program, definition: Function | ast.ClassDef, body: Function) -> list[ast.AST]:
    """The lookups that may lead to a call of the definition. `body` is what such a call runs."""
    if not isinstance(scope_of(definition), ast.Module):
        return []
    return [
        lookup.result
        for lookup in _lookups_in_reach(program, file_of(definition), definition.name)
        if _may_call(lookup, definition, body) and _may_name(lookup.key, definition.name)
    ]


@remembered
def is_searched_at_run_time(program: Program, file: SourceFile) -> bool:
    """Through `globals()`, or by code that is given the module, as `getattr` is."""
    return (
        "globals" in file.names
        or "sys.modules[__name__]" in file.text
        or bool(_outside_lookups(program, file))
    )


def _lookups_in_reach(program: Program, home: SourceFile, name: str) -> Iterator[_Lookup]:
    snapshot, modules = program.snapshot, program.modules
    # A package that so much code names is a framework, whose users count as outside code.
    folders = (f for f in home.path.parents if modules.is_package(f) and not snapshot.is_common(f.name))
    inits = (folder / "__init__.py" for folder in folders)
    packages = (snapshot.file(path) for path in inits if modules.may_take(path, name))
    for file in dict.fromkeys([home, *filter(None, packages)]):
        yield from (*_own_lookups(file), *_outside_lookups(program, file))
    importers = possible_importers(program, home, name)
    for file in filter(None, map(snapshot.file, () if snapshot.is_too_much(importers) else importers)):
        yield from _own_lookups(file)


@cached
def _own_lookups(file: SourceFile) -> list[_Lookup]:
    tables = filter(None, map(call_of, file.names.get("globals", ())))
    evaluations = filter(None, map(call_of, file.names.get("eval", ())))
    items = (parent(node) for node in file.attributes.get("modules", ()) if dotted(node) == "sys.modules")
    selves = (item for item in items if isinstance(item, ast.Subscript) and dotted(item.slice) == "__name__")
    return [
        *(lookup for table in tables for use in _uses(table) for lookup in _in_table(use)),
        *(
            _Lookup(call, call.args[0])
            for call in evaluations
            if call.args and any(map(call_of, _uses(call)))
        ),
        *(lookup for module in selves for use in _uses(module) for lookup in _in_module(use)),
    ]


@remembered
def _outside_lookups(program: Program, file: SourceFile) -> list[_Lookup]:
    holders = dict(holders_of_module(program, stem_of(file.path)))
    return [
        lookup
        for read in reads_in(program, holders)
        if may_be_module(read)
        for lookup in _in_module(read)
        if any(program.modules.may_be_source(origin, file) for origin in program.values.origins(read))
    ]


def _in_module(module: ast.expr) -> list[_Lookup]:
    attribute, call = attribute_on(module), call_taking(module)
    table = attribute if last_name(attribute) == "__dict__" else call if last_name(call) == "vars" else None
    if table:
        return [lookup for use in _uses(table) for lookup in _in_table(use)]
    if call is None or is_only_looked_at(module) or last_name(call) in _FETCH_NOTHING:
        return []
    is_plain = dotted(call.func) == "getattr" and len(call.args) > 1
    return [_Lookup(call, call.args[1]) if is_plain else _Lookup(module)]


def _in_table(table: ast.expr) -> list[_Lookup]:
    above = parent(table)
    if isinstance(above, ast.Subscript) and is_load(above):
        return [_Lookup(above, above.slice)]
    method = call_of(attribute_on(table))
    if method and method.args and last_name(method) == "get":
        return [_Lookup(method, method.args[0])]
    return [_Lookup(table)] if last_name(method) in ("items", "values") else []


def _uses(value: ast.expr) -> list[ast.expr]:
    """The value itself, or else the reads of the variable that it is assigned to."""
    target = sole_target(parent(value))
    return list(loads(target.id, scope_of(target))) if isinstance(target, ast.Name) else [value]


def _may_call(lookup: _Lookup, definition: Function | ast.ClassDef, body: Function) -> bool:
    # Where no signature can tell, a script that looks up its own names is taken to be after a class.
    is_choice = isinstance(definition, ast.ClassDef) or file_of(lookup.result) is not file_of(definition)
    for use in _uses(lookup.result):
        call = call_of(use)
        if call and not has_unpacking(call):
            if accepts(body, call):
                return True
        elif is_choice and (lookup.key is None or call or _is_passed_on(use)):
            return True
    return False


def _is_passed_on(value: ast.expr) -> bool:
    if call := call_taking(value):
        return not is_only_looked_at(value) and last_name(call) != "callable"
    return isinstance(parent(value), ast.Return | ast.Assign | ast.Dict | ast.List | ast.Tuple | ast.IfExp)


def _may_name(key: ast.expr | None, name: str) -> bool:
    return not isinstance(key, ast.Constant) or key.value == name
