"""Objects of unknown class, and calls of unknown code. A catalogued library is neither."""

import ast
import re
import sys
from collections.abc import Collection

from codemods.analysis.local.scopes import class_of_method, scope_of
from codemods.analysis.local.syntax import Comprehension, Function, Sequence, arguments, last_name
from codemods.analysis.memory import remembered
from codemods.analysis.program import Program
from codemods.analysis.project.modules import External, ProjectModule
from codemods.analysis.project.records import Origin, Part
from codemods.source.file import file_of

_LOADS_ANY_OBJECT = re.compile(r"^(\w*pickle|dill|joblib|torch|importlib)\.(load|import_module)|instantiate$")
_CONTAINER_MAKERS = frozenset(
    {"dict", "list", "defaultdict", "OrderedDict", "SimpleNamespace", "globals", "vars"}
)
_DYNAMIC_FETCHES = frozenset({"builtins.getattr", "builtins.eval", "builtins.next", "pydoc.locate"})


@remembered
def may_hold_any_instance(program: Program, node: ast.expr) -> bool:
    """Whether the node may hold an object of unknown class.

    A node that seems to hold only None counts too, since unseen code must set it.
    """
    held = program.values.objects(node)
    return not held or any(is_of_unknown_class(program, origin) for origin in held)


def is_of_unknown_class(program: Program, origin: Origin) -> bool:
    """Whether a value from this origin may be an instance of any project class."""
    if known := program.classes.of_instance(origin):
        return any(_is_proxy(program, cls) for cls in known)
    whole = root_of(origin)
    if isinstance(whole, ast.Call) and _is_made_by_a_library(program, whole):
        return False
    return isinstance(origin, ast.arg | ast.Name | ast.Subscript | ast.Call | Part)


@remembered
def _is_proxy(program: Program, cls: ast.ClassDef) -> bool:
    return bool(program.classes.lookup(cls, "__getattr__"))


def is_unpickled(program: Program, origin: Origin) -> bool:
    """Whether the origin loads a pickle, which gives an instance without a call of its constructor."""
    return program.callee_name(origin).endswith(("pickle.load", "pickle.loads", "dill.load", "torch.load"))


def root_of(origin: Origin) -> Origin:
    """The origin that a chain of `Part`s starts from."""
    while isinstance(origin, Part):
        origin = origin.whole
    return origin


@remembered
def _is_made_by_a_library(program: Program, call: ast.Call) -> bool:
    """Whether outside code makes the result, from arguments that are not the project's classes or objects."""
    name = program.callee_name(call)
    if not name or _LOADS_ANY_OBJECT.search(name) or program.modules.may_be_own(External(name)):
        return False
    given = (origin for node in arguments(call) for origin in program.values.objects(node))
    if name.partition(".")[0] in sys.stdlib_module_names and not last_name(call)[:1].isupper():
        return all(isinstance(origin, ast.Constant) for origin in given) and not name.startswith("builtins.")
    return not any(
        isinstance(origin, ast.ClassDef) or program.classes.of_instance(origin) for origin in given
    )


def is_catalogued(program: Program, name: str) -> bool:
    """Whether the dotted name is in a library whose effects are known."""
    top, libraries = name.partition(".")[0], program.libraries
    return top in sys.stdlib_module_names or top in libraries.names or top in libraries.passive_libraries


@remembered
def is_unresolved(program: Program, call: ast.Call) -> bool:
    """Whether the call may run code that is neither linked to it nor in a catalogued library."""
    if program.calls.is_seen_into(call):
        return False
    callees = program.values.objects(call.func)
    if not callees:  # a placeholder that unseen code fills
        return not program.libraries.is_common_method(getattr(call.func, "attr", None))
    return not all(_is_known_code(program, callee, frozenset()) for callee in callees)


def _is_known_code(program: Program, callee: Origin, entered: frozenset[Origin]) -> bool:
    match callee:
        case External(name):
            return is_catalogued(program, name)
        case Part(ProjectModule(), _):
            return False
        case Part(whole, key):
            if classes := program.classes.of_instance(whole):
                return _is_inherited_from_a_library(program, classes)
            if not _is_container(whole) and _is_library_object(program, whole, entered):
                return True
            return program.libraries.is_common_method(key) and not _is_foreign_object(program, whole)
        case ast.Call(args=[wrapped, *_]) if program.callee_name(callee) == "functools.partial":
            inner = set(program.values.objects(wrapped)) - entered
            return all(_is_known_code(program, origin, entered | inner) for origin in inner)
    is_own = isinstance(callee, Function | ast.Lambda | ast.ClassDef) or program.classes.of_instance(callee)
    return bool(is_own) or _is_library_object(program, callee, entered)


def _is_container(origin: Origin) -> bool:
    """Whether it is a dict, list or namespace, whose items may be anything."""
    is_made = isinstance(origin, ast.Call) and last_name(origin) in _CONTAINER_MAKERS
    return is_made or isinstance(origin, ast.Dict | Sequence | Comprehension)


def _is_foreign_object(program: Program, origin: Origin) -> bool:
    """Whether it is a module or an instance of a class from a library that is not catalogued."""
    name = origin.name if isinstance(origin, External) else program.callee_name(origin)
    return bool(name) and not is_catalogued(program, name)


def _is_inherited_from_a_library(program: Program, classes: Collection[ast.ClassDef]) -> bool:
    bases = [program.classes.external_bases(cls) for cls in classes]
    return any(bases) and all(is_catalogued(program, name) for names in bases for name in names)


def _is_library_object(program: Program, origin: Origin, entered: frozenset[Origin]) -> bool:
    """Whether it is a literal, or what a catalogued library has made or offers."""
    match origin:
        case External(name):
            return is_catalogued(program, name)
        case ast.Call() if origin not in entered:
            name = program.callee_name(origin)
            if name in _DYNAMIC_FETCHES or _LOADS_ANY_OBJECT.search(name):
                holders = program.values.objects(origin.args[0]) if last_name(origin) == "getattr" else ()
                return bool(holders) and all(
                    _is_library_object(program, o, entered | {origin}) for o in holders
                )
            makers = program.values.callees(origin)
            if any(isinstance(maker, Part) and _is_container(maker.whole) for maker in makers):
                return False  # an item, as from `table.get(key)`
            return bool(makers) and all(_is_library_object(program, o, entered | {origin}) for o in makers)
        case Part(whole, str()):
            return isinstance(root_of(whole), External | ast.Call) and _is_library_object(
                program, whole, entered
            )
    return isinstance(origin, ast.expr) and not isinstance(
        origin, ast.Name | ast.Attribute | ast.Subscript | ast.Call
    )


def methods_named(program: Program, name: str, at: ast.AST) -> list[Function]:
    """The methods of this name, in any class that may run together with the node."""
    return _methods_named(program, file_of(at).tree, name)


@remembered
def _methods_named(program: Program, at: ast.Module, name: str) -> list[Function]:
    paths = program.snapshot.mentioning(f"def {name}(") if program.snapshot.may_define(name) else []
    files = program.index.read_same_program(paths, at).found
    functions = (f for file in files for f in file.nodes(ast.FunctionDef, ast.AsyncFunctionDef))
    return [f for f in functions if f.name == name and isinstance(scope_of(f), ast.ClassDef)]


def untraced_overrides(program: Program, method: Function) -> list[Function]:
    """The methods that may override this one, in classes whose bases cannot all be resolved."""
    owner = class_of_method(method)
    if owner is None:
        return []
    same_named = ((other, class_of_method(other)) for other in methods_named(program, method.name, method))
    return [other for other, cls in same_named if cls and may_be_untraced_subclass(program, cls, [owner])]


def may_be_untraced_subclass(program: Program, cls: ast.ClassDef, owners: Collection[ast.ClassDef]) -> bool:
    """Whether the class may derive from an owner through a base that cannot be resolved."""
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
