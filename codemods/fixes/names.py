"""Names for new code: free ones, imported ones, and those that already hold a value."""

import ast
import itertools
from collections.abc import Callable, Iterator, Sequence

from codemods.findings import CannotFix, place
from codemods.operations import Insert, NeedImport, Operation
from codemods.queries import (
    External,
    Function,
    Origin,
    Program,
    ProjectModule,
    Scope,
    SourceFile,
    Values,
    ancestors,
    binders,
    call_taking,
    calls_in,
    dotted,
    escapes_of,
    executed,
    file_of,
    imported_as,
    is_fragment,
    last_name,
    may_be_instance,
    may_hold_any_instance,
    outer_scopes,
    owner_of,
    parent,
    position,
    reaching,
    scope_of,
    statement_of,
    variables_in,
)

_COPY_METHODS = ("__getstate__", "__reduce__", "__reduce_ex__", "__copy__", "__deepcopy__")


class OutOfReach(CannotFix):
    """A new value cannot be brought to where it is needed in this way. Another way may serve."""


def _first_unused(preferred: Sequence[str], is_used: Callable[[str], bool]) -> str:
    numbered = (f"{preferred[0]}_{number}" for number in itertools.count(2))
    return next(itertools.filterfalse(is_used, itertools.chain(preferred, numbered)))


def free_variable(preferred: Sequence[str], scope: Scope) -> str:
    """A name that nothing in the scope, or nested in it, binds or reads."""
    file = file_of(scope)

    def is_used(name: str) -> bool:
        parameters = (node for node in file.nodes(ast.arg) if node.arg == name)
        nodes = (*file.names.get(name, ()), *parameters)
        return bool(binders(name, scope)) or any(scope in ancestors(node) for node in nodes)

    return _first_unused(preferred, is_used)


def free_attribute(program: Program, preferred: Sequence[str], cls: ast.ClassDef) -> str:
    """A name that nothing reads or sets on an instance. Raises OutOfReach if any new one would be noticed."""
    family, new = program.classes.family(cls), preferred[0]
    for slots in (binder for member in family for binder in binders("__slots__", member)):
        raise OutOfReach(f"`__slots__` at {place(slots)} allows no new `{new}`; add it there")
    for method in (binder for member in family for name in _COPY_METHODS for binder in binders(name, member)):
        raise OutOfReach(f"{place(method)} says what a copy keeps, which would lack a new `{new}`")
    for constructor in _constructors_skipping_base(program, cls):
        raise OutOfReach(
            f"the constructor at {place(constructor)} skips that of its base class, so its instances would "
            f"lack a new `{new}`"
        )
    for listing in (lookup.result for lookup in escapes_of(program, cls).lookups if lookup.key is None):
        raise OutOfReach(
            f"{place(listing)} goes through every attribute, so it would meet a new `{new}` too; "
            "list the attributes there"
        )

    def is_used(name: str) -> bool:
        if any(binders(name, member) or name in file_of(member).attributes for member in family):
            return True
        others = program.index.read_same_program(program.classes.possible_readers(name, [cls]), cls)
        members = (member for file in others.found for member in file.attributes.get(name, ()))
        texts = (text for file in others.found for text in file.nodes(ast.Constant) if text.value == name)
        setters = (call for call in map(call_taking, texts) if call and last_name(call).endswith("attr"))
        holders = (*(member.value for member in members), *(call.args[0] for call in setters))
        return bool(others.gaps) or any(
            may_hold_any_instance(program, h) or may_be_instance(program, h, cls) for h in holders
        )

    return _first_unused(preferred, is_used)


def _constructors_skipping_base(program: Program, cls: ast.ClassDef) -> Iterator[Function]:
    """The subclasses' constructors that call no other, though a base class in the project has one."""
    classes = program.classes
    for subclass in classes.descendants(cls):
        for own in (binder for binder in binders("__init__", subclass) if isinstance(binder, Function)):
            inherited = classes.declared(classes.lineage(subclass)[1:], "__init__")
            if inherited and not any(last_name(call) == "__init__" for call in calls_in(own)):
                yield own


def spell_import(program: Program, name: str, at: ast.AST) -> tuple[str, list[Operation]]:
    """How to write a dotted name at this node, through the closest import; and any import that it needs."""
    file = file_of(at)
    spellings = []
    for alias in file.nodes(ast.alias):
        local = imported_as(alias)
        found = reaching(at, local)
        if local == "*" or alias not in found.binders or found.from_entry:
            continue
        origin, *others = program.values.origins_at(local, at)
        if isinstance(origin, External) and not others and f"{name}.".startswith(f"{origin.name}."):
            spellings.append(local + name.removeprefix(origin.name))
    if spellings:
        return min(spellings, key=len), []
    package = name.partition(".")[0]
    if owner_of(package, at) not in (None, file.tree) or any(
        not _imports_package(program, binder, package) for binder in binders(package, file.tree)
    ):
        raise CannotFix(f"the name `{package}` means something else here")
    is_taken_as_given = package == "torch" and is_fragment(file) and not binders(package, file.tree)
    return name, [] if is_taken_as_given else [NeedImport(file.tree, package)]


def _imports_package(program: Program, binder: ast.AST, package: str) -> bool:
    """Whether it binds the package itself, which `from tensorflow import math` does not."""
    if not isinstance(binder, ast.alias):
        return False
    is_plain = isinstance(parent(binder), ast.Import) and not binder.asname
    return is_plain or program.values.external_name(binder) == package


def spell_module(program: Program, module: SourceFile, at: ast.AST) -> tuple[str, list[Operation]] | None:
    """How to write a module of the project at this node, and any import that it needs.

    None unless the node's file has a top-level import of the module, or of a name from it.
    """
    file, modules, stem = file_of(at), program.modules, module.path.stem
    for alias in file.nodes(ast.alias):
        statement, local = statement_of(alias), imported_as(alias)
        if parent(statement) is not file.tree or position(statement) > position(at):
            continue
        spelt = alias.asname or alias.name
        if any(
            modules.may_be_source(o, module)
            for o in program.values.origins_at(spelt, at)
            if isinstance(o, ProjectModule)
        ):
            return (spelt, []) if len(binders(local, file.tree)) == 1 else None
        source = modules.imported(alias)[0]
        if (
            isinstance(statement, ast.ImportFrom)
            and isinstance(source, ProjectModule)
            and modules.source(source) is module
        ):
            package, _, last = (statement.module or "").rpartition(".")
            package, name = (
                "." * statement.level + package,
                free_variable((stem, f"{stem}_module"), file.tree),
            )
            opening = module.path.with_name("__init__.py")
            above = program.snapshot.file(opening) if opening in program.snapshot.contents else None
            if last == stem and not (above and binders(stem, above.tree)):
                code = f"from {package} import {stem}" if package else f"import {stem}"
                return name, [Insert(statement, "before", code if name == stem else f"{code} as {name}")]
    return None


def variable_holding(
    program: Program, at: ast.AST, fits: Callable[[set[Origin]], object], values: Values | None = None
) -> str | None:
    """A variable that is surely bound at `at` and whose possible values fit."""
    scope, values = scope_of(at), values or program.values
    blocks: list[ast.AST] = [*outer_scopes(scope)]
    if isinstance(scope, Function) and isinstance(cls := scope_of(scope), ast.ClassDef):
        blocks += cls.body
    candidates = [node.arg for node in executed(scope) if isinstance(node, ast.arg)]
    candidates += [dotted(node) or "" for block in blocks for node in variables_in(block)]
    for variable in sorted(dict.fromkeys(candidates), key=lambda variable: variable.count(".") > 1):
        if variable.count(".") <= 2 and not reaching(at, variable.partition(".")[0]).from_entry:
            held = {o for o in values.origins_at(variable, at) if not isinstance(o, ast.Constant)}
            if held and fits(held):
                return variable
    return None


def quoted(text: str, at: ast.AST) -> str:
    """The text as a string literal, in the quotes that the node's file prefers."""
    quote = file_of(at).quote
    return f"{quote}{text}{quote}"
