"""Whether code may reach a name by a route that is not followed. If so, it has to stay as it is."""

import ast

from codemods.analysis.calls import reads_in
from codemods.analysis.importers import possible_importers
from codemods.analysis.lookups import is_searched_at_run_time
from codemods.analysis.memory import remembered
from codemods.analysis.modules import External, stem_of
from codemods.analysis.program import Program
from codemods.analysis.scopes import class_of_method, scope_of
from codemods.analysis.syntax import (
    Function,
    call_of,
    call_taking,
    is_fetched_by_string,
    is_load,
    last_name,
)
from codemods.analysis.unknowns import is_of_unknown_class
from codemods.analysis.values import Origin, Part
from codemods.source.file import SourceFile, file_of

_LOADERS = frozenset({"import_module", "__import__", "module_from_spec", "load_module", "load_source"})

_Definition = Function | ast.ClassDef


@remembered
def has_unseen_callers(program: Program, function: Function) -> bool:
    """Whether code other than `calls.callers` may call it."""
    owner, snapshot = class_of_method(function), program.snapshot
    definition = owner if owner and function.name == "__init__" else function
    name, home = definition.name, file_of(function)
    is_nested = isinstance(scope_of(owner or function), Function)
    is_public = not name.startswith("_") and program.modules.is_package(home.path.parent)
    if (is_public and not is_nested) or not program.calls.callers(function).found:
        return True
    is_global = scope_of(definition) is home.tree
    mentions = {*(() if is_nested else snapshot.naming(name))}
    mentions.update(possible_importers(program, home, name) if is_global else ())
    if snapshot.is_too_much(mentions):
        return True
    if any(file is None or is_fetched_by_string(file, name) for file in map(snapshot.file, mentions)):
        return True
    if is_global and (
        is_searched_at_run_time(program, home, name) or _has_untraced_read(program, definition)
    ):
        return True
    return any(_may_hide_a_call(program, read, definition) for read in program.calls.references(definition))


def _may_hide_a_call(program: Program, read: ast.expr, definition: _Definition) -> bool:
    """It is handed on as a value, or is called on an object of no known class."""
    if not call_of(read):
        return definition in program.values.origins(read)
    if not isinstance(read, ast.Attribute):
        return False
    bases = program.values.objects(read.value)
    unknown = [base for base in bases if is_of_unknown_class(program, base)]
    is_method = isinstance(scope_of(definition), ast.ClassDef)
    return not bases or any(is_method or isinstance(base, ast.arg) for base in unknown)


def is_patched_elsewhere(program: Program, file: SourceFile, name: str) -> bool:
    """By `module.name = ...`, `setattr(module, "name", ...)` or `patch("module.name")`."""
    word, snapshot = stem_of(file.path).name, program.snapshot
    paths = sorted(set(snapshot.naming(name)).intersection(snapshot.naming(word)) - {file.path})
    if snapshot.is_too_much(paths):
        return True
    for other in filter(None, map(snapshot.file, paths)):
        holders = [store.value for store in other.attributes.get(name, ()) if not is_load(store)]
        for text in (c for c in other.nodes(ast.Constant) if isinstance(c.value, str)):
            if f".{text.value!s}".endswith(f".{word}.{name}"):
                return True
            holders += call.args[:1] if text.value == name and (call := call_taking(text)) else ()
        if any(program.modules.may_be_source(o, file) for h in holders for o in program.values.origins(h)):
            return True
    return False


def _has_untraced_read(program: Program, definition: _Definition) -> bool:
    known = {r for r in program.calls.references(definition) if definition in program.values.origins(r)}
    reads = reads_in(program, {path: [definition.name] for path in program.snapshot.naming(definition.name)})
    others = (origin for read in reads if read not in known for origin in program.values.origins(read))
    return any(_may_be(origin, definition) for origin in others)


def _may_be(origin: Origin, definition: _Definition) -> bool:
    match origin:
        case External(name):  # an import that relies on `sys.path`
            return f".{name}".endswith(f".{stem_of(file_of(definition).path).name}.{definition.name}")
        case Part(ast.Call() as loader, _):
            return last_name(loader) in _LOADERS
        case ast.Name():  # bound by nothing in sight, as after `%run`
            return call_of(origin) is not None
    return origin is definition
