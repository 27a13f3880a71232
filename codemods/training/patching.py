"""Methods of schedulers, optimizers and scalers that the project swaps for its own."""

import ast
from collections.abc import Collection, Iterator

from codemods.analysis.local.syntax import attribute_on, call_of, call_taking, is_load, last_name
from codemods.analysis.memory import remembered
from codemods.analysis.program import Program
from codemods.analysis.project.modules import External
from codemods.analysis.project.records import Origin
from codemods.analysis.unseen.exposure import uses_after_escape
from codemods.analysis.values.uses import flow_from
from codemods.source.file import SourceFile, parent
from codemods.training import catalogue
from codemods.training.roles import is_optimizer, scheduler_kind

_SETTERS = ("setattr", "__setattr__", "object")  # the last as in `mock.patch.object`


@remembered
def attribute_patches(program: Program, method: str) -> list[tuple[ast.expr, ast.expr]]:
    """Each place that sets an attribute of this name, with what it is set on."""
    words = (f".{method} =", f".{method},", f'"{method}"', f"'{method}'")
    return [found for file in program.snapshot.files_mentioning(*words) for found in _stores(file, method)]


def _stores(file: SourceFile, name: str) -> Iterator[tuple[ast.expr, ast.expr]]:
    yield from ((store, store.value) for store in file.attributes.get(name, ()) if not is_load(store))
    for key in (constant for constant in file.nodes(ast.Constant) if constant.value == name):
        match parent(key):
            case ast.Call(args=[owner, second, *_]) as call if second is key and last_name(call) in _SETTERS:
                yield call, owner
            case ast.Subscript(
                ast.Attribute(owner, "__dict__") | ast.Call(ast.Name("vars"), [owner]), ctx=ast.Store()
            ) as store:
                yield store, owner


def method_patch_of(program: Program, held: Collection[Origin], method: str) -> ast.expr | None:
    """Where the method is replaced on one of these schedulers, optimizers or scalers, or on its class."""
    made = [origin for origin in held if isinstance(origin, ast.Call) and _base_of(program, origin)]
    if not made:
        return None
    for site, owner in attribute_patches(program, method):
        if any(_may_mean(program, owner, creation) for creation in made):
            return site
        # Where its trail is lost, anything but a number may be a method.
        if attribute_on(owner) is site and _may_store_function(site):
            if any(site in uses_after_escape(program, creation, method) for creation in made):
                return site
    return None


def class_patch_of(program: Program, scheduler: ast.Call) -> ast.expr | None:
    """Where any member of the scheduler's class or of a base is replaced, or the class itself."""
    for constructor in ("__init__", "__new__"):
        if site := method_patch_of(program, [scheduler], constructor):
            return site
    module, _, name = program.callee_name(scheduler).rpartition(".")
    for site, owner in attribute_patches(program, name) if module else ():
        if program.values.external_name(owner) == module:
            return site
    return next((site for site, cls in _class_patches(program) if _may_mean(program, cls, scheduler)), None)


@remembered
def _class_patches(program: Program) -> list[tuple[ast.expr, ast.expr]]:
    """Each place that replaces a member of a library's scheduler class, with that class."""
    found: list[tuple[ast.expr, ast.expr]] = []
    for read in program.reads_of(set(catalogue.SCHEDULER_BASES), list(catalogue.SCHEDULER_WORDS)):
        for use in () if call_of(read) else flow_from(program, read).found:
            member, call = attribute_on(use), call_taking(use)
            if member and not is_load(member) and not _stores_constant(member):
                found.append((member, use))
            elif call and last_name(call) in _SETTERS and call.args[:1] == [use]:
                found.append((call, use))
    return found


def _stores_constant(store: ast.expr) -> bool:
    return isinstance(getattr(parent(store), "value", None), ast.Constant)


def _may_store_function(store: ast.expr) -> bool:
    value = getattr(parent(store), "value", None)
    is_plain = isinstance(parent(store), ast.Assign)
    return is_plain and isinstance(value, ast.Lambda | ast.Call | ast.Name)


def _base_of(program: Program, creation: ast.Call) -> str:
    """The ending of the name of the library's base class for such objects; empty for any other object."""
    if scheduler_kind(program, creation):
        return "LRScheduler"
    if is_optimizer(program, creation):
        return ".Optimizer"
    return "GradScaler" if program.callee_name(creation).endswith("GradScaler") else ""


def _may_mean(program: Program, owner: ast.expr, creation: ast.Call) -> bool:
    """Whether the owner may be the object, its class, or a base of that."""
    own = program.classes.instance_lineage(creation)
    names = {program.callee_name(creation), *(n for cls in own for n in program.classes.external_bases(cls))}
    for origin in (owner, *program.values.objects(owner)):
        match origin:
            case ast.Attribute(instance, "__class__") | ast.Call(ast.Name("type"), [instance]):
                if creation in program.values.objects(instance):
                    return True
            case External(name=name) if name in names or name.endswith(_base_of(program, creation)):
                return True
        if origin is creation or origin in own:
            return True
    return False
