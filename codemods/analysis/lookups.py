"""Functions and classes that are fetched by a name chosen at run time, as in `getattr(models, args.arch)`."""

from __future__ import annotations

import ast
import itertools
import re
from collections.abc import Collection, Iterator
from pathlib import Path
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
from codemods.source.searching import whole_words

if TYPE_CHECKING:
    from codemods.analysis.program import Program

_FETCH_NOTHING = frozenset({"reload", "dir", "sorted", "list", "len", "callable"})
_SEARCHES_ITSELF = re.compile(rb"(?<![\w.])(?:eval\s*\((?!self|\))|globals\s*\()")
_PLACEHOLDER = re.compile(r"\{[^{}]*\}|%s")
_FEW_IMPORTERS = 8


class _Lookup(NamedTuple):
    result: ast.expr
    key: ast.expr | None = None
    """None if the whole module is handed on."""


def lookups_calling(program: Program, definition: Function | ast.ClassDef, body: Function) -> list[ast.AST]:
    """The lookups that may lead to a call of the definition. `body` is what such a call runs."""
    if not isinstance(scope_of(definition), ast.Module):
        return []
    found = _lookups_of(program, file_of(definition), definition.name)
    return [lookup.result for lookup in found if _may_call(lookup, definition, body)]


def is_searched_at_run_time(program: Program, file: SourceFile, name: str) -> bool:
    """Whether the file's name may be got through `globals()`, or by code that is given the module."""
    if "globals" in file.names or "sys.modules[__name__]" in file.text:
        return True
    return any(_may_spell(lookup.key, name) for lookup in _outside_lookups(program, file))


def _lookups_of(program: Program, home: SourceFile, name: str) -> Iterator[_Lookup]:
    snapshot, modules = program.snapshot, program.modules
    importers = possible_importers(program, home, name)
    offering = _offering(program, home, name, importers)
    for file in filter(None, map(snapshot.file, offering)):
        yield from (lookup for lookup in _outside_lookups(program, file) if _may_spell(lookup.key, name))
    parts = _module_path(program, home)
    qualified = [".".join([*parts[i:j], name]) for i, j in itertools.combinations(range(len(parts) + 1), 2)]
    users = (path for part in parts for path in modules.naming_in_imports(part))
    for path in dict.fromkeys([*offering, *importers, *users]):
        if (path in offering or _searches_itself(program, path)) and (user := snapshot.file(path)):
            has_name = path in offering or path in importers or b"*" in modules.imported_words_of(path)
            spellings = [name, *qualified] if has_name else qualified
            yield from (lookup for lookup in _own_lookups(user) if _may_spell(lookup.key, *spellings))


def _offering(program: Program, home: SourceFile, name: str, importers: Collection[Path]) -> list[Path]:
    """The modules that may have the name as a member."""
    inits = (folder / "__init__.py" for folder in _packages_above(program, home))
    packages = (path for path in inits if program.modules.may_take(path, name))
    few = importers if len(importers) <= _FEW_IMPORTERS else ()
    others = (path for path in few if not program.snapshot.is_common(stem_of(path).name))
    return list(dict.fromkeys([home.path, *packages, *others]))


def _module_path(program: Program, file: SourceFile) -> list[str]:
    stem = stem_of(file.path)
    return [
        *(folder.name for folder in reversed(_packages_above(program, file)) if folder != stem),
        stem.name,
    ]


@remembered
def _packages_above(program: Program, file: SourceFile) -> list[Path]:
    """The nearest first. One that much code names is a framework, whose users count as outside code."""
    packages = filter(program.modules.is_package, file.path.parents)
    return [folder for folder in packages if not program.snapshot.is_common(folder.name)]


@remembered
def _searches_itself(program: Program, path: Path) -> bool:
    data = program.snapshot.contents[path]
    places = (at for word in (b"eval", b"globals") for at in whole_words(word, data))
    return any(_SEARCHES_ITSELF.match(data, at) for at in places)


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
            if call.args and any(call_of(use) or isinstance(parent(use), ast.Return) for use in _uses(call))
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
    if call and dotted(call.func) == "getattr" and len(call.args) > 1:
        return [_Lookup(call, call.args[1])]
    is_renamed = isinstance(sole_target(parent(module)), ast.Name)
    return [_Lookup(module)] if _is_passed_on(module) and not is_renamed else []


def _in_table(table: ast.expr) -> list[_Lookup]:
    above = parent(table)
    if isinstance(above, ast.Subscript) and is_load(above):
        return [_Lookup(above, above.slice)]
    method = call_of(attribute_on(table))
    if method and method.args and last_name(method) == "get":
        return [_Lookup(method, method.args[0])]
    return (
        [_Lookup(table)]
        if last_name(method) in ("items", "values") or (call_taking(table) and _is_passed_on(table))
        else []
    )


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
        return not is_only_looked_at(value) and last_name(call) not in _FETCH_NOTHING
    above = parent(value)
    ends = (
        ast.Attribute | ast.Subscript | ast.Compare | ast.UnaryOp | ast.BinOp | ast.FormattedValue | ast.Expr
    )
    return not isinstance(above, ends) and getattr(above, "test", None) is not value


def _may_spell(key: ast.expr | None, *names: str) -> bool:
    return key is None or any(re.fullmatch(_pattern(key), name) for name in names)


def _pattern(key: ast.expr) -> str:
    """For all the texts that it may be. A part that is not known is one word."""
    match key:
        case ast.Constant(value=text):
            return re.escape(str(text))
        case ast.JoinedStr(values=parts):
            return "".join(map(_pattern, parts))
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            return _pattern(left) + _pattern(right)
        case (
            ast.BinOp(left=ast.Constant(value=str(text)), op=ast.Mod())
            | ast.Call(func=ast.Attribute(value=ast.Constant(value=str(text)), attr="format"))
        ):
            return r"\w*".join(map(re.escape, _PLACEHOLDER.split(text)))
    return r"\w*"
