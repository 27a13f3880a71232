"""The project's classes: ancestry, instances and members."""

import ast
from collections.abc import Iterable
from pathlib import Path

from codemods.analysis.answers import Answer
from codemods.analysis.local.definitions import outlives, stores_by_scope
from codemods.analysis.local.graphs import reachable
from codemods.analysis.local.scopes import binders, class_of_self, outer_scopes, own_class_named_by, scope_of
from codemods.analysis.local.syntax import (
    Function,
    argument,
    cached,
    calls_named,
    decorator_names,
    dotted,
    is_load,
    last_name,
    position,
    statement_of,
)
from codemods.analysis.memory import remembered
from codemods.analysis.project.context import Project
from codemods.analysis.project.importers import possible_importers
from codemods.analysis.project.modules import External
from codemods.analysis.project.records import Origin
from codemods.analysis.project.references import reads_in, reads_named
from codemods.source.file import SourceFile, ancestors, file_of
from codemods.source.members import attributes_set, holders_of, spellings_of, words_in_class_headers

_Classes = tuple[ast.ClassDef, ...]
_Store = tuple[ast.expr, ast.expr]
"""The object, and the target or the value of `setattr`."""


class Classes:
    """The queries on classes, as `program.classes`."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self.memory = project.memory

    def bases(self, cls: ast.ClassDef) -> list[Origin]:
        """The origins of the class's direct bases."""
        plain = (base.value if isinstance(base, ast.Subscript) else base for base in cls.bases)
        return [origin for base in plain for origin in self._project.values.origins(base)]

    @remembered
    def lineage(self, cls: ast.ClassDef) -> list[ast.ClassDef]:
        """The class and its ancestors in the project, nearest first."""
        return list(
            reachable([cls], lambda known: (b for b in self.bases(known) if isinstance(b, ast.ClassDef)))
        )

    @remembered
    def external_bases(self, cls: ast.ClassDef) -> set[str]:
        """The dotted names of its ancestors from outside the project, with "?" for an unknown one."""
        bases = (base for known in self.lineage(cls) for base in self.bases(known))
        names = {b.name if isinstance(b, External) else "?" for b in bases if not isinstance(b, ast.ClassDef)}
        return names - {"builtins.object", "abc.ABC", "typing.Generic"}

    @remembered
    def _children(self, cls: ast.ClassDef) -> Answer[ast.ClassDef]:
        project, naming = self._project, self._project.snapshot.naming(cls.name)
        # To follow re-exports is slow, and most classes are neither renamed nor derived from.
        is_needed = any(
            _may_derive_from(project, p, cls.name) or _renames(project, p, cls.name) for p in naming
        )
        importers = possible_importers(project, file_of(cls), cls.name) if is_needed else {}
        deriving = {
            path: names
            for path, names in importers.items()
            if any(_may_derive_from(project, path, name) for name in names)
        }
        others = reads_in(self._project, deriving, cls)
        reads = (*reads_named(file_of(cls), cls.name), *others.found)
        found = (s for s in map(statement_of, reads) if isinstance(s, ast.ClassDef) and cls in self.bases(s))
        return Answer(tuple(sorted(set(found), key=position)), others.gaps)

    def descendants(self, cls: ast.ClassDef) -> list[ast.ClassDef]:
        """The direct and indirect subclasses that can be seen, nearest first."""
        return self.with_descendants(cls)[1:]

    @remembered
    def with_descendants(self, cls: ast.ClassDef) -> list[ast.ClassDef]:
        """The class and the subclasses that can be seen, nearest first."""
        return list(reachable([cls], lambda known: self._children(known).found))

    @remembered
    def has_unseen_subclasses(self, cls: ast.ClassDef) -> bool:
        """Whether `descendants` is incomplete, so that `self` may be of any class."""
        return any(self._children(known).gaps for known in self.with_descendants(cls))

    @remembered
    def family(self, cls: ast.ClassDef) -> list[ast.ClassDef]:
        """Every class whose methods may run on the `self` of one of this class's methods."""
        lines = (self.lineage(member) for member in self.with_descendants(cls))
        return list(dict.fromkeys(known for line in lines for known in line))

    def possible_readers(self, attribute: str, owners: Iterable[ast.ClassDef]) -> list[Path]:
        """The files that may read the attribute on an instance of one of the owners.

        A read on the `self` of an unrelated class does not count.
        """
        on_self, on_others = self._readers(attribute)
        homes = {file_of(cls).path for owner in owners for cls in self.family(owner)} if on_self else set()
        return sorted(on_others | (on_self & homes), key=str)

    def readers_on_self(self, attribute: str) -> list[Path]:
        """The files that have `self.attribute`, in any class."""
        return sorted(self._readers(attribute)[0], key=str)

    @remembered
    def _readers(self, attribute: str) -> tuple[set[Path], set[Path]]:
        """The files that have the attribute on `self`, and those that have it elsewhere or in quotes."""
        snapshot = self._project.snapshot
        found = {path: snapshot.scan(path, holders_of, attribute) for path in snapshot.naming(attribute)}
        return {p for p in found if found[p].has_self}, {p for p in found if found[p].has_others}

    def own_classes(self, callee: ast.expr) -> list[ast.ClassDef]:
        """The classes that `cls`, `type(self)` or `self.__class__` may be."""
        owner = own_class_named_by(callee)
        if owner is None or self._project.index.is_common(owner.name):
            return []
        return self.with_descendants(owner)

    def made_by(self, call: ast.Call) -> list[ast.ClassDef]:
        """The project classes that the call may instantiate."""
        return [o for o in self._project.values.callees(call) if isinstance(o, ast.ClassDef)]

    def of_instance(self, origin: Origin) -> list[ast.ClassDef]:
        """The project classes that a value from this origin may be an instance of."""
        if isinstance(origin, ast.Call):
            return self.made_by(origin)
        return self._of_parameter(origin) if isinstance(origin, ast.arg) else []

    def of_value(self, node: ast.AST) -> list[ast.ClassDef]:
        """The project classes that the expression may hold an instance of."""
        return [cls for origin in self._project.values.objects(node) for cls in self.of_instance(origin)]

    def may_derive(self, node: ast.AST, base: ast.ClassDef) -> bool:
        """Whether the expression is seen to hold the class, a subclass, or an instance of either."""
        held = self._project.values.objects(node)
        kinds = {kind for o in held for kind in ([o] if isinstance(o, ast.ClassDef) else self.of_instance(o))}
        return any(base in self.lineage(kind) for kind in kinds)

    def instance_lineage(self, origin: Origin) -> list[ast.ClassDef]:
        """The classes that a value from this origin may be an instance of, with their ancestors."""
        return [known for cls in self.of_instance(origin) for known in self.lineage(cls)]

    @remembered
    def _of_parameter(self, origin: ast.arg) -> list[ast.ClassDef]:
        annotated = self._project.values.origins(origin.annotation) if origin.annotation else ()
        declared = [class_of_self(origin), *annotated]
        return [c for d in declared if isinstance(d, ast.ClassDef) for c in self.with_descendants(d)]

    def declared(self, lineage: list[ast.ClassDef], name: str) -> list[ast.AST]:
        """The binders of a method or class attribute, in the first of the classes that has it."""
        return next((found for cls in lineage if (found := binders(name, cls))), [])

    def lookup(self, cls: ast.ClassDef, name: str) -> list[ast.AST]:
        """The method or class attribute that `cls.name` finds, in the class or an ancestor."""
        return self.declared(self.lineage(cls), name)

    def stores(self, cls: ast.ClassDef, name: str) -> list[ast.Attribute]:
        """The `self.name = ...` targets in the class's own methods."""
        return _stores_by_class(file_of(cls), name).get(cls, [])

    def members(self, base: Origin, name: str, at: ast.AST) -> list[ast.AST]:
        """The definitions, targets and arguments that `base.name`, read at `at`, may come from."""
        if isinstance(base, ast.ClassDef):
            return self.lookup(base, name)
        if isinstance(base, ast.Call) and dotted(base.func) == "super":
            owner = next((above for above in ancestors(base) if isinstance(above, ast.ClassDef)), None)
            return self.declared(self.lineage(owner)[1:], name) if owner else []
        classes, scope = tuple(self.of_instance(base)), scope_of(at)
        record = base if isinstance(base, ast.Call) and any(map(self.fields, classes)) else None
        found = self._inside_members(classes, name, record) if classes else []
        if getattr(scope, "name", "") == "__init__":  # it does not see what an earlier run of itself left
            found = [m for m in found if not (_is_attribute_store(m) and scope_of(m) is scope)]
        return list(dict.fromkeys(found + self._outside_stores(base, classes, name, at)))

    @remembered
    def _inside_members(self, classes: _Classes, name: str, record: ast.Call | None) -> list[ast.AST]:
        """What the classes themselves store or declare under the name.

        `record` is the one call that fills the fields of a dataclass, if that is known.
        """
        found: list[ast.AST] = []
        for cls in classes:
            own = [_own_members(known, name) for known in self.lineage(cls)]
            found += [store for stores, _ in own for store in stores]
            found += self._field(record, cls, name) or next((d for _, d in own if d), [])
        return list(dict.fromkeys(found))

    @remembered
    def fields(self, cls: ast.ClassDef) -> list[str]:
        """The constructor parameters of a dataclass or named tuple."""
        if "dataclass" not in decorator_names(cls) and "NamedTuple" not in map(last_name, cls.bases):
            return []
        statements = (s for known in reversed(self.lineage(cls)) for s in known.body)
        return [last_name(s.target) for s in statements if isinstance(s, ast.AnnAssign)]

    def field_for(self, call: ast.Call, given: ast.AST) -> ast.expr | None:
        """The declaration of the dataclass field that takes this argument."""
        for cls in self.made_by(call):
            for index, name in enumerate(self.fields(cls)):
                if argument(call, index, name) is given and not self.lookup(cls, "__init__"):
                    declarations = (
                        s for known in self.lineage(cls) for s in known.body if isinstance(s, ast.AnnAssign)
                    )
                    return next(s.target for s in declarations if last_name(s.target) == name)
        return None

    def _field(self, record: ast.Call | None, cls: ast.ClassDef, name: str) -> list[ast.AST]:
        fields = self.fields(cls)
        if name not in fields:
            return []
        calls = [record] if record else self._project.calls.constructions(cls)
        return [given for call in calls if (given := argument(call, fields.index(name), name))]

    def _outside_stores(self, base: Origin, classes: _Classes, name: str, at: ast.AST) -> list[ast.AST]:
        """The stores `obj.name = ...` from outside the class, where `obj` may be the same object."""
        is_self, here = bool(classes and class_of_self(base)), scope_of(at)
        stores = [
            *_stores_on_others(file_of(at), name),
            *(_stores_on_others(file_of(base), name) if isinstance(base, ast.AST) else ()),
            *(self._stores_in_project(classes, name) if classes else ()),
        ]
        found: list[ast.AST] = []
        for holder, node in dict.fromkeys(stores):
            if scope_of(node) is not here or not _is_attribute_store(node):
                owners = self._project.values.origins(holder)
                held = (cls for owner in owners for cls in self.of_instance(owner))
                is_same = base in owners or (is_self and not set(classes).isdisjoint(held))
                if is_same or (classes and self._project.unseen.may_be_instance(holder, classes)):
                    found.append(node)
        return [*found, *self._computed_stores(classes, name)]

    @remembered
    def _computed_stores(self, classes: _Classes, name: str) -> list[ast.expr]:
        return [value for cls in classes for value in self._project.unseen.computed_stores(cls, name)]

    @remembered
    def _outside_setters(self, name: str) -> list[Path]:
        """The files that may set the attribute on anything but `self`."""
        paths = () if self._project.budget.is_screening else sorted(self._readers(name)[1], key=str)
        return [path for path in paths if name in _set_from_outside(self._project, path)]

    @remembered
    def _stores_in_project(self, classes: _Classes, name: str) -> list[_Store]:
        index, homes = self._project.index, [file_of(cls) for cls in classes]
        others = index.read_same_program(self._outside_setters(name), classes[0])
        return [
            store
            for file in dict.fromkeys((*homes, *others.found))
            for store in _stores_on_others(file, name)
        ]


def _is_attribute_store(node: ast.AST) -> bool:
    return type(node) is ast.Attribute and not is_load(node)


@cached
def _own_members(cls: ast.ClassDef, name: str) -> tuple[list[ast.Attribute], list[ast.AST]]:
    """What its methods leave on `self`, and what its body declares."""
    stores = _stores_by_class(file_of(cls), name).get(cls, ())
    return list(filter(outlives, stores)), binders(name, cls)


@cached
def _stores_on_others(file: SourceFile, name: str) -> list[_Store]:
    """The file's stores of the attribute on anything but `self`, also by `setattr`."""
    found: list[_Store] = [(store.value, store) for store in _stores_by_class(file, name).get(None, ())]
    for call in calls_named(file, "setattr"):
        match call.args:
            case [holder, ast.Constant(value=key), value] if key == name:
                found.append((holder, value))
    return found


@cached
def _stores_by_class(file: SourceFile, name: str) -> dict[ast.ClassDef | None, list[ast.Attribute]]:
    """The file's targets `self.name` by their class, and all other `obj.name` under None."""
    found: dict[ast.ClassDef | None, list[ast.Attribute]] = {}
    for stores in stores_by_scope(file, name).values():
        for store in stores:
            found.setdefault(class_of_self(store.value), []).append(store)
    return found


@remembered
def _set_from_outside(project: Project, path: Path) -> set[str]:
    return project.snapshot.scan(path, attributes_set)


def _may_derive_from(project: Project, path: Path, name: str) -> bool:
    return not _base_words(project, path).isdisjoint(project.snapshot.scan(path, spellings_of, name))


def _renames(project: Project, path: Path, name: str) -> bool:
    return len(project.snapshot.scan(path, spellings_of, name)) > 1


@remembered
def _base_words(project: Project, path: Path) -> set[bytes]:
    return project.snapshot.scan(path, words_in_class_headers)


def self_name(at: ast.AST) -> str | None:
    """The name of the enclosing method's first parameter, usually `self`."""
    for scope in outer_scopes(scope_of(at)):
        if isinstance(scope, Function) and scope.args.args and class_of_self(scope.args.args[0]):
            return scope.args.args[0].arg
    return None
