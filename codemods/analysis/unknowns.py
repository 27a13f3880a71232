"""Objects whose class cannot be told. Any of them may be an instance of one of the project's classes."""

import ast
import re
import sys
from collections.abc import Collection
from pathlib import Path

from codemods.analysis.memory import remembered
from codemods.analysis.modules import External
from codemods.analysis.program import Program
from codemods.analysis.scopes import class_of_method, class_of_self
from codemods.analysis.syntax import (
    Function,
    arguments,
    attribute_on,
    call_of,
    is_load,
    is_only_looked_at,
    last_name,
)
from codemods.analysis.values import Origin, Part
from codemods.source.file import SourceFile, file_of, parent
from codemods.source.searching import find

_REVIVES = re.compile(r"^(\w*pickle|dill|joblib|torch|importlib)\.(load|import_module)|instantiate$")
_OPTIONS = re.compile(r"(?i)(^|_)(args|cfg|conf|config|flags|hparams|hps|opts?|options|params|settings)$")


def may_hold_any_instance(program: Program, node: ast.expr) -> bool:
    """What seems to hold only None is filled in somewhere out of sight."""
    held = program.values.objects(node)
    return not held or any(is_of_unknown_class(program, origin) for origin in held)


def is_of_unknown_class(program: Program, origin: Origin) -> bool:
    classes = program.classes
    if known := classes.of_instance(origin):
        return any(classes.declared(classes.lineage(cls), "__getattr__") for cls in known)
    whole = origin
    while isinstance(whole, Part):
        whole = whole.whole
    if isinstance(whole, ast.Call) and _is_made_by_a_library(program, whole):
        return False
    return isinstance(origin, ast.arg | ast.Name | ast.Subscript | ast.Call | Part)


def _is_made_by_a_library(program: Program, call: ast.Call) -> bool:
    """Out of nothing that could be the project's."""
    name = program.callee_name(call)
    if not name or _REVIVES.search(name) or program.modules.may_be_own(External(name)):
        return False
    given = (origin for node in arguments(call) for origin in program.values.objects(node))
    if name.partition(".")[0] in sys.stdlib_module_names and not last_name(call)[:1].isupper():
        return all(isinstance(origin, ast.Constant) for origin in given) and not name.startswith("builtins.")
    return not any(
        isinstance(origin, ast.ClassDef) or program.classes.of_instance(origin) for origin in given
    )


def is_read_of_option(read: ast.Attribute) -> bool:
    """Such as `args.scheduler`, which names a scheduler and holds none."""
    member = attribute_on(read)
    if member and call_of(member):
        return hasattr(str, member.attr) or hasattr(dict, member.attr)
    if member and not attribute_on(member) and member.attr not in ("step", "param_groups"):
        return True
    holder: ast.expr = read.value
    while isinstance(holder, ast.Attribute) and not _OPTIONS.search(holder.attr):
        holder = holder.value
    is_text = isinstance(parent(read), ast.Compare | ast.FormattedValue) or is_only_looked_at(read)
    return is_text or _OPTIONS.search(last_name(holder)) is not None


def reads_by_untraced_heirs(program: Program, name: str, owners: Collection[ast.ClassDef]) -> list[ast.expr]:
    """Reads of `self.name` in classes that never set it, and that may derive from one of the owners."""
    snapshot, classes = program.snapshot, program.classes
    paths = classes.readers_on_self(name)
    if snapshot.is_too_much(paths):
        paths = sorted(set(paths) & {path for owner in owners for path in snapshot.naming(owner.name)})
    store = f"self.{name} = ".encode()
    paths = [path for path in paths if find(snapshot.contents[path], store) < 0]
    files = {*map(file_of, owners), *map(snapshot.file, () if snapshot.is_too_much(paths) else paths)}
    return [
        read
        for file in sorted(filter(None, files), key=lambda file: file.path)
        for cls, read in _inherited_reads(program, file, name)
        if _may_be_untraced_heir(program, cls, owners)
    ]


def untraced_overrides(program: Program, method: Function) -> list[Function]:
    """The methods that may take its place, in classes that are not known to derive from its own."""
    owner = class_of_method(method)
    if owner is None:
        return []
    namesakes = ((other, class_of_method(other)) for other in methods_named(program, method.name))
    return [other for other, cls in namesakes if cls and _may_be_untraced_heir(program, cls, [owner])]


def methods_named(program: Program, name: str) -> list[Function]:
    """Those of any class."""
    paths = program.snapshot.naming(name) if program.snapshot.may_define(name) else []
    return [method for method in methods_in(program, paths) if method.name == name]


def methods_in(program: Program, paths: list[Path]) -> list[Function]:
    """Empty if the files are much of a large project."""
    files = filter(None, map(program.snapshot.file, () if program.snapshot.is_too_much(paths) else paths))
    return [f for file in files for f in file.nodes(ast.FunctionDef) if class_of_method(f)]


@remembered
def _inherited_reads(program: Program, file: SourceFile, name: str) -> list[tuple[ast.ClassDef, ast.expr]]:
    reads = ((class_of_self(read.value), read) for read in file.attributes.get(name, ()) if is_load(read))
    return [(cls, read) for cls, read in reads if cls and cls.bases and not program.classes.stores(cls, name)]


def _may_be_untraced_heir(program: Program, cls: ast.ClassDef, owners: Collection[ast.ClassDef]) -> bool:
    classes = program.classes
    if any(cls in classes.family(owner) for owner in owners):
        return False
    bases = (base for known in classes.lineage(cls) for base in classes.bases(known))
    return any(
        program.modules.may_be_own(base)
        if isinstance(base, External)
        else base in owners or not isinstance(base, ast.ClassDef)
        for base in bases
    )
