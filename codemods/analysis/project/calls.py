"""The call graph: which of the project's functions a call may run, and who calls a function."""

import ast
import itertools
from collections.abc import Callable, Container, Iterator
from pathlib import Path
from typing import NamedTuple

from codemods.analysis.answers import Answer, Cause, Gap
from codemods.analysis.budget import Limit
from codemods.analysis.local.scopes import (
    class_of_method,
    class_of_self,
    loads,
    own_class_named_by,
    parameters,
    scope_of,
)
from codemods.analysis.local.syntax import (
    Function,
    cached,
    call_of,
    calls_in,
    calls_named,
    decorator_names,
    executed,
    last_name,
)
from codemods.analysis.memory import remembered
from codemods.analysis.project.classes import Classes
from codemods.analysis.project.context import Project
from codemods.analysis.project.importers import possible_importers
from codemods.analysis.project.records import Link
from codemods.analysis.project.references import reads_in, reads_named
from codemods.source.file import ancestors, file_of
from codemods.source.members import properties_in


class View(NamedTuple):
    """One run of a project: the calls that may run with a script, but for some."""

    script: Path
    left_out: frozenset[ast.Call]


class Calls:
    """The queries on the call graph, as `program.calls`."""

    def __init__(self, project: Project, classes: Classes, view: View | None = None) -> None:
        self._view = view
        self._classes = classes
        self._project = project
        self.memory = project.memory

    @remembered
    def links(self, call: ast.Call) -> list[Link]:
        """An edge to each project function that the call may run."""
        classes = self._classes
        found: list[Link] = []
        for origin in self._project.values.callees(call):
            if isinstance(origin, Function):
                found.append(Link(call, origin, self._is_bound(call, origin)))
            elif isinstance(origin, ast.ClassDef):
                methods = classes.lookup(origin, "__init__")
                found += [Link(call, m, True, constructs=True) for m in methods if isinstance(m, Function)]
            elif isinstance(origin, ast.Call) and (functions := self.preset_by(origin)):
                found += [Link(call, function, False, preset=origin) for function in functions]
            else:
                for cls in classes.of_instance(origin):
                    methods = classes.lookup(cls, "__call__") or classes.lookup(cls, "forward")
                    found += [Link(call, m, True) for m in methods if isinstance(m, Function)]
        return list(dict.fromkeys(found))

    def preset_by(self, origin: object) -> list[Function]:
        """The plain functions that a `functools.partial` call wraps."""
        if not isinstance(origin, ast.Call) or last_name(origin) != "partial" or not origin.args:
            return []
        wrapped = self._project.values.origins(origin.args[0])
        functions = [o for o in wrapped if isinstance(o, Function) and not class_of_method(o)]
        is_partial = self._project.callee_name(origin) == "functools.partial"
        return functions if is_partial and len(functions) == len(wrapped) else []

    def _is_bound(self, call: ast.Call, function: Function) -> bool:
        if class_of_method(function) is None:
            return False
        bases = self._project.values.origins(call.func.value) if isinstance(call.func, ast.Attribute) else ()
        return "classmethod" in decorator_names(function) or not any(
            isinstance(b, ast.ClassDef) for b in bases
        )

    @remembered
    def is_seen_into(self, call: ast.Call) -> bool:
        """Whether all that the call may run is project code."""
        origins = self._project.values.callees(call)
        known = (
            isinstance(o, Function | ast.ClassDef) or self._classes.of_instance(o) or self.preset_by(o)
            for o in origins
        )
        return all(known) and bool(self.links(call))

    @remembered
    def references(self, definition: Function | ast.ClassDef) -> Answer[ast.expr]:
        """The reads of the definition's name, or of an alias for it, that may mean it."""
        name, home = definition.name, file_of(definition)
        index, owner = self._project.index, scope_of(definition)
        if isinstance(owner, ast.Module):
            others = reads_in(self._project, possible_importers(self._project, home, name), definition)
            return Answer((*reads_named(home, name), *others.found), others.gaps)
        if not isinstance(owner, ast.ClassDef):
            return Answer(tuple(reads_named(home, name)))
        paths = self._classes.possible_readers(name, [owner])
        if index.is_common(name):
            paths = sorted(set(paths) & set(self._project.snapshot.naming(owner.name)))
        files = index.read(paths, definition)
        reads = (node for file in dict.fromkeys([home, *files.found]) for node in reads_named(file, name))
        return Answer(tuple(node for node in reads if self._may_be_member(node, owner)), files.gaps)

    def _may_be_member(self, read: ast.expr, owner: ast.ClassDef) -> bool:
        """Whether the read may mean a member of this class, rather than one of the same name elsewhere."""
        if not isinstance(read, ast.Attribute):
            return scope_of(read) is owner
        cls, classes = class_of_self(read.value), self._classes
        return (
            cls is None
            or cls is owner
            or cls in classes.family(owner)
            or bool(classes.stores(cls, read.attr))
        )

    @remembered
    def constructions(self, cls: ast.ClassDef) -> list[ast.Call]:
        """The calls that make an instance of the class."""
        calls = (call_of(node) for node in self._class_reads(cls))
        return [call for call in calls if call and cls in self._classes.made_by(call)]

    def _class_reads(self, cls: ast.ClassDef) -> list[ast.expr]:
        own = (read for known in self._classes.lineage(cls) for read in _own_class_callees(known))
        return [*self.references(cls).found, *own]

    @remembered
    def callers(self, function: Function) -> Answer[Link]:
        """The calls that may run the function, with a gap wherever more may hide.

        The users of a package are no gap; see `may_be_called_from_outside`.
        """
        if self._project.index.is_remote(file_of(function).path):
            return Answer((), (Gap(Cause.BUDGET, function),))
        indirect = self._project.unseen.callers(function)
        links = dict.fromkeys((*self.calls_by_name(function), *indirect.found))
        return Answer(tuple(link for link in links if not self.is_left_out(link.call)), indirect.gaps)

    def is_left_out(self, call: ast.Call) -> bool:
        """Whether the call belongs to another run than the one in view."""
        view = self._view
        return view is not None and (
            call in view.left_out or not self._project.index.runs_with(call, view.script)
        )

    @remembered
    def calls_by_name(self, function: Function) -> list[Link]:
        """The callers that spell the function's name, or for a constructor that of its class."""
        owner = class_of_method(function)
        if owner and function.name == "__init__":
            family = self._classes.with_descendants(owner)
            reads = [node for cls in family for node in self._class_reads(cls)]
            reads += [node for cls in family for node in file_of(cls).attributes.get("__init__", ())]
        else:
            reads = list(self.references(function).found)
        calls = dict.fromkeys(call for node in reads if (call := call_of(node)))
        return [link for call in calls for link in self.links(call) if link.function is function]

    def is_in_unused_factory(self, link: Link) -> bool:
        """Whether the caller is one of the class's own methods such as `from_config`, which nothing names."""
        factory, owner = scope_of(link.call), class_of_method(link.function)
        return (
            link.constructs
            and owner is not None
            and isinstance(factory, Function)
            and not decorator_names(factory).isdisjoint(("classmethod", "staticmethod"))
            and scope_of(factory) in self._classes.family(owner)
            and not self.references(factory).found
        )

    @remembered
    def _callees(self, node: ast.AST) -> list[Function]:
        found = [link.function for call in calls_in(node) for link in self.links(call)]
        if not self._project.budget.is_screening:
            found += (function for inner in executed(node) for function in self.implied_by(inner))
        return list(dict.fromkeys(found))

    def implied_by(self, node: ast.AST) -> list[Function]:
        """The methods that the node runs without a call in the code: properties, and those of `with`."""
        if type(node) is ast.With:
            members = [(item.context_expr, name) for item in node.items for name in ("__enter__", "__exit__")]
        elif type(node) is ast.Attribute and node.attr in self._properties and not call_of(node):
            members = [(node.value, node.attr)]
        else:
            return []
        return [method for holder, name in members for method in self._methods(holder, name)]

    @property
    @remembered
    def _properties(self) -> frozenset[str]:
        snapshot = self._project.snapshot
        return frozenset(n for p in snapshot.mentioning("property") for n in snapshot.scan(p, properties_in))

    @remembered
    def _methods(self, holder: ast.expr, name: str) -> list[Function]:
        classes = self._classes
        if not self._project.snapshot.may_define(name):
            return []
        members = (member for cls in classes.of_value(holder) for member in classes.lookup(cls, name))
        return [m for m in members if isinstance(m, Function) and (name.startswith("__") or m.decorator_list)]

    @remembered
    def functions_run_by(self, node: ast.AST) -> list[Function]:
        """The project functions that running the node may run, at any depth."""
        return list(self.each_run_by(node))

    def each_run_by(self, node: ast.AST, skipped: Container[Function] = ()) -> Iterator[Function]:
        """As `functions_run_by`, nearest first and one at a time, for a search that may stop early.

        The `skipped` functions are left out, with all that only they lead to.
        """
        found: set[Function] = set()
        level: list[ast.AST] = [node]
        for depth in itertools.count(1):
            if not level or self._project.budget.exceeds(Limit.DEPTH, depth, node):
                break
            callers, level = level, []
            for callee in (callee for caller in callers for callee in self._callees(caller)):
                if callee not in found and callee not in skipped:
                    found.add(callee)
                    level.append(callee)
                    yield callee

    def all_run_by(self, node: ast.AST) -> Iterator[ast.AST]:
        """Every node of this code, and of the project functions that it may run."""
        for part in (node, *self.functions_run_by(node)):
            yield from executed(part)

    def reaches(self, code: ast.AST, node: ast.AST) -> bool:
        """Whether running the code may run the node, directly or through calls."""
        if node in executed(code):
            return True
        holder = next(
            (above for above in ancestors(node) if isinstance(above, Function | ast.ClassDef)), None
        )
        functions = self.functions_run_by(code)
        return holder in functions or node in functions

    def runs(self, node: ast.AST, test: Callable[[ast.AST], object]) -> bool:
        """Whether the node, or project code that it calls, holds something that passes the test."""
        if any(map(test, executed(node))):
            return True
        return any(any(map(test, executed(function))) for function in self.functions_run_by(node))


@cached
def _own_class_callees(cls: ast.ClassDef) -> list[ast.expr]:
    """The `cls`, `type(self)` and `self.__class__` that the class's methods call."""
    file = file_of(cls)
    methods = (m for m in cls.body if isinstance(m, Function) and "classmethod" in decorator_names(m))
    reads = [read for m in methods for first in parameters(m)[:1] for read in loads(first.arg, m)]
    others = (*file.attributes.get("__class__", ()), *calls_named(file, "type"))
    return [read for read in (*reads, *others) if call_of(read) and own_class_named_by(read) is cls]
