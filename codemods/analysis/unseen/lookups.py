"""Functions and classes that are fetched by a name chosen at run time, as in `getattr(models, args.arch)`."""

import ast
import itertools
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from codemods.analysis.local.computed_names import is_passed_on, local_uses, may_spell
from codemods.analysis.local.containers import attribute_table
from codemods.analysis.local.definitions import may_be_module
from codemods.analysis.local.scopes import accepts
from codemods.analysis.local.syntax import (
    Function,
    attribute_on,
    cached,
    call_of,
    call_taking,
    calls_named,
    dotted,
    has_unpacking,
    is_load,
    last_name,
    sole_target,
)
from codemods.analysis.memory import remembered
from codemods.analysis.program import Program
from codemods.analysis.project.importers import possible_importers, users_of_module_object
from codemods.analysis.project.modules import stem_of
from codemods.analysis.project.references import reads_in
from codemods.source.file import SourceFile, parent
from codemods.source.searching import whole_words

_SEARCHES_ITSELF = re.compile(rb"(?<![\w.])(?:eval\s*\((?!self|\))|globals\s*\()")


class Lookup(NamedTuple):
    """An expression that fetches a member by a key."""

    result: ast.expr
    key: ast.expr | None = None
    """None if the whole module or object is handed on."""


def is_searched_at_run_time(program: Program, file: SourceFile, name: str) -> bool:
    """Whether the file's global may be fetched through `globals()`, or from the module object."""
    if "globals" in file.names or "sys.modules[__name__]" in file.text:
        return True
    return any(may_spell(lookup.key, name) for lookup in _outside_lookups(program, file))


def module_lookups(program: Program, home: SourceFile, name: str) -> Iterator[Lookup]:
    """The lookups that may fetch the global from its own module, or from one that imports it."""
    snapshot, modules = program.snapshot, program.modules
    importers = possible_importers(program, home, name)
    exporting = _exporting_modules(program, home, name, importers)
    for file in filter(None, map(snapshot.file, exporting)):
        yield from (lookup for lookup in _outside_lookups(program, file) if may_spell(lookup.key, name))
    parts = _module_path(program, home)
    qualified = [".".join([*parts[i:j], name]) for i, j in itertools.combinations(range(len(parts) + 1), 2)]
    users = (path for part in parts for path in modules.naming_in_imports(part))
    for path in dict.fromkeys([*exporting, *importers, *users]):
        if (path in exporting or _searches_itself(program, path)) and (user := snapshot.file(path)):
            has_name = path in exporting or path in importers or b"*" in modules.imported_words_of(path)
            spellings = [name, *qualified] if has_name else qualified
            yield from (lookup for lookup in _own_lookups(user) if may_spell(lookup.key, *spellings))


def _exporting_modules(
    program: Program, home: SourceFile, name: str, importers: Collection[Path]
) -> list[Path]:
    """The modules that may have the name as a member."""
    inits = (folder / "__init__.py" for folder in _packages_above(program, home))
    packages = (path for path in inits if program.modules.may_take(path, name))
    return list(dict.fromkeys([home.path, *packages, *importers]))


def _module_path(program: Program, file: SourceFile) -> list[str]:
    stem = stem_of(file.path)
    return [
        *(folder.name for folder in reversed(_packages_above(program, file)) if folder != stem),
        stem.name,
    ]


@remembered
def _packages_above(program: Program, file: SourceFile) -> list[Path]:
    """The packages that contain the file, nearest first."""
    return list(filter(program.modules.is_package, file.path.parents))


@remembered
def _searches_itself(program: Program, path: Path) -> bool:
    return program.snapshot.scan(path, _calls_eval_or_globals)


def _calls_eval_or_globals(data: bytes) -> bool:
    places = (at for word in (b"eval", b"globals") for at in whole_words(word, data))
    return any(_SEARCHES_ITSELF.match(data, at) for at in places)


@cached
def _own_lookups(file: SourceFile) -> list[Lookup]:
    """The file's lookups in itself: by `globals()`, `eval` or `sys.modules[__name__]`."""
    tables, evaluations = calls_named(file, "globals"), calls_named(file, "eval")
    items = (parent(node) for node in file.attributes.get("modules", ()) if dotted(node) == "sys.modules")
    selves = (item for item in items if isinstance(item, ast.Subscript) and dotted(item.slice) == "__name__")
    return [
        *(lookup for table in tables for use in local_uses(table) for lookup in lookups_in_table(use)),
        *(
            Lookup(call, call.args[0])
            for call in evaluations
            if call.args
            and any(call_of(use) or isinstance(parent(use), ast.Return) for use in local_uses(call))
        ),
        *(lookup for module in selves for use in local_uses(module) for lookup in lookups_in_module(use)),
    ]


@remembered
def _outside_lookups(program: Program, file: SourceFile) -> list[Lookup]:
    """The lookups that other files make on this module."""
    holders = dict(users_of_module_object(program, stem_of(file.path)))
    return [
        lookup
        for read in reads_in(program, holders, file.tree).found
        if may_be_module(read)
        for lookup in lookups_in_module(read)
        if any(program.modules.may_be_source(origin, file) for origin in program.values.origins(read))
    ]


def getattr_on(use: ast.expr) -> Lookup | None:
    """The lookup `getattr(use, key)`, if that is where the node stands."""
    call = call_taking(use)
    if call and dotted(call.func) == "getattr" and len(call.args) > 1 and call.args[0] is use:
        return Lookup(call, call.args[1])
    return None


def lookups_in_module(module: ast.expr) -> list[Lookup]:
    """The lookups that this read of a module makes in it."""
    if table := attribute_table(module):
        return [lookup for use in local_uses(table) for lookup in lookups_in_table(use)]
    if lookup := getattr_on(module):
        return [lookup]
    is_renamed = isinstance(sole_target(parent(module)), ast.Name)
    return [Lookup(module)] if is_passed_on(module) and not is_renamed else []


def lookups_in_table(table: ast.expr) -> list[Lookup]:
    """The lookups that this read of a `__dict__`, `vars(...)` or `globals()` makes in it."""
    above = parent(table)
    if isinstance(above, ast.Subscript) and is_load(above):
        return [Lookup(above, above.slice)]
    method = call_of(attribute_on(table))
    if method and method.args and last_name(method) == "get":
        return [Lookup(method, method.args[0])]
    is_used_whole = last_name(method) in ("items", "values") or (call_taking(table) and is_passed_on(table))
    return [Lookup(table)] if is_used_whole else []


def may_call(lookup: Lookup, body: Function) -> bool:
    """Whether what the lookup fetches may be called with arguments that suit the function."""
    for use in local_uses(lookup.result):
        call = call_of(use)
        if call and not has_unpacking(call):
            if accepts(body, call):
                return True
        elif lookup.key is None or call or is_passed_on(use):
            return True
    return False
