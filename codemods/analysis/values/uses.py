"""Where a value goes: follows it forwards through variables, attributes, arguments and returns."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from codemods.analysis.answers import Answer, Cause, Gap
from codemods.analysis.local.containers import is_dict, is_unpacked
from codemods.analysis.local.definitions import EACH, Path, Selector, outlives, reaching, selector_of
from codemods.analysis.local.graphs import reachable
from codemods.analysis.local.passing import returned_parameter
from codemods.analysis.local.reflection import is_lookup_before, may_be_reflected
from codemods.analysis.local.scopes import (
    class_of_self,
    comprehension_binder,
    loads,
    owner_of,
    scope_of,
    undefined_reads,
)
from codemods.analysis.local.syntax import (
    Function,
    Sequence,
    arguments,
    attribute_on,
    cached,
    call_of,
    call_taking,
    dotted,
    executed,
    fetches_by_string,
    is_augmented,
    is_load,
    is_only_looked_at,
    last_name,
    statement_of,
)
from codemods.analysis.memory import remembered
from codemods.analysis.program import Program
from codemods.analysis.project.importers import possible_importers
from codemods.analysis.project.modules import ProjectModule
from codemods.analysis.project.references import reads_in
from codemods.source.file import SourceFile, file_of, parent

_LONGEST_PATH = 3
"""A value that lies deeper inside containers counts as escaped."""

_CONSUMERS = (
    ast.Attribute | ast.Call | ast.Compare | ast.UnaryOp | ast.FormattedValue | ast.BinOp | ast.Subscript
)
_Lead = tuple[ast.AST, Path]


@dataclass(frozen=True)
class Flow(Answer[ast.expr]):
    """Where a value goes. `found` has its final uses, such as `use.attr`, `f(use)` and `if use`."""

    bindings: tuple[ast.AST, ...] = ()
    """The targets and parameters that take the value, nearest first."""

    @property
    def escapes(self) -> list[ast.AST]:
        """The nodes beyond which the value cannot be followed."""
        return [gap.at for gap in self.gaps]

    @property
    def ends(self) -> list[ast.AST]:
        """The uses and the escapes."""
        return [*self.found, *self.escapes]


@remembered
def flow_from(program: Program, start: ast.AST) -> Flow:
    """The uses, bindings and escapes of the value of an expression, a target or a parameter."""
    return _Follower(program, start).follow()


class _Follower:
    """One search of `flow_from`. A lead is a node, and the path to the value inside it."""

    def __init__(self, program: Program, start: ast.AST) -> None:
        self._program = program
        self._start = start
        self._uses: list[ast.expr] = []
        self._bindings: list[ast.AST] = []
        self._gaps: list[Gap] = []
        self._entries: dict[ast.arg, list[ast.Call]] = defaultdict(list)
        """The calls through which the value has entered each parameter."""
        self._exits: dict[ast.arg, list[Path]] = defaultdict(list)
        """Where each parameter is in its function's result. It goes back only to those calls."""

    def follow(self) -> Flow:
        start = self._start
        # The first read of a variable that a fragment leaves undefined is the origin of all.
        reads = undefined_reads(start.id, start) if isinstance(start, ast.Name) else []
        leads: list[_Lead] = [(node, ()) for node in (reads if start in reads[:1] else [start])]
        for _ in reachable(leads, self._step):
            pass  # each step records what it meets
        return Flow(tuple(self._uses), tuple(dict.fromkeys(self._gaps)), tuple(self._bindings))

    def _step(self, lead: _Lead) -> Iterable[_Lead]:
        node, path = lead
        if len(path) > _LONGEST_PATH:
            return self._escape(node)
        is_binder = isinstance(node, ast.arg) or isinstance(getattr(node, "ctx", None), ast.Store)
        return self._bind(node, path) if is_binder else self._pass_on(node, path)

    def _escape(self, node: ast.AST) -> list[_Lead]:
        self._gaps.append(Gap(Cause.ESCAPE, node))
        return []

    def _pass_on(self, node: ast.AST, path: Path) -> Iterable[_Lead]:
        """Where the value goes from an expression that holds it."""
        above = parent(node)
        match above:
            case ast.Assign(targets=targets):
                return [(target, path) for target in targets]
            case ast.AnnAssign(target=target):
                return [(target, path)]
            case ast.NamedExpr(target=target):
                return [(target, path), (above, path)]
            case ast.Tuple(elts=items) | ast.List(elts=items):
                exact = not any(isinstance(item, ast.Starred) for item in items)
                return [(above, (items.index(node) if exact else EACH, *path))]  # type: ignore[arg-type]
            case ast.Dict() if path and is_unpacked(node):
                return [(above, path)]
            case ast.Dict(keys=keys, values=values) if node in values:
                return [(above, (selector_of(keys[values.index(node)]), *path))]
            case ast.ListComp(elt=item) if node is item:
                return [(above, (EACH, *path))]
            case ast.BoolOp() | ast.Await():
                return [(above, path)]
            case ast.IfExp(test=test) if node is not test:
                return [(above, path)]
            case ast.Return():
                return self._return(node, path)
            case ast.Subscript(slice=index) if path and node is not index:
                key = selector_of(index)
                fits = EACH in (key, path[0]) or key == path[0] or (isinstance(key, int) and key < 0)
                onward = path if isinstance(index, ast.Slice) else path[1:]
                if fits and not onward and is_augmented(above):
                    return self._use(above)
                return [(above, onward)] if fits and is_load(above) else []
            case ast.For(target=target) | ast.comprehension(target=target) if path:
                is_keys = isinstance(path[0], str) or self._program.values.holds_only_dicts(node)
                return [] if is_keys else [(target, path[1:])]
            case ast.Expr():
                return []
        if path and (view := call_of(attribute_on(node))) and last_name(view) in ("values", "items"):
            return [(view, (EACH, *((1,) if last_name(view) == "items" else ()), *path[1:]))]
        if call := call_taking(node):
            return self._argument(call, node, path)
        if path or not (isinstance(above, _CONSUMERS) or getattr(above, "test", None) is node):
            return self._escape(node)
        return self._use(node)

    def _use(self, node: ast.AST) -> list[_Lead]:
        assert isinstance(node, ast.expr)
        self._uses.append(node)
        program, attribute = self._program, attribute_on(node)
        if attribute and is_load(attribute) and attribute.attr in program.libraries.unwrapping_attributes:
            return [(attribute, ())]
        call = call_of(attribute) if last_name(attribute) in program.libraries.model_methods else None
        return [(call, ())] if call and program.forwarded(call) is node else []

    def _argument(self, call: ast.Call, node: ast.AST, path: Path) -> Iterator[_Lead]:
        forwarded = self._program.forwarded(call)
        if forwarded is node:
            yield call, path
        elif isinstance(forwarded, list) and node in forwarded:
            yield call, (forwarded.index(node), *path)
        elif is_dict(call) and isinstance(keyword := parent(node), ast.keyword) and keyword.arg:
            yield call, (keyword.arg, *path)
        elif path and (parameters := self._filled_by_unpacking(call, node, path[0])):
            yield from (lead for parameter in parameters for lead in self._enter(call, parameter, path[1:]))
        elif field := self._program.classes.field_for(call, node):
            yield field, path
        else:
            for link in self._program.calls.links(call):
                rest, name = link.function.args.kwarg, getattr(parent(node), "arg", None)
                if parameter := link.parameter_for(node):
                    yield from self._enter(call, parameter, path)
                else:
                    yield from [(rest, (name, *path))] if rest and name else self._escape(node)
            if not self._program.calls.is_seen_into(call):
                yield from self._escape(node) if path else self._use(node)

    def _enter(self, call: ast.Call, parameter: ast.arg, path: Path) -> list[_Lead]:
        if path:
            return [(parameter, path)]
        self._entries[parameter].append(call)
        return [(parameter, ()), *((call, where) for where in self._exits[parameter])]

    def _filled_by_unpacking(self, call: ast.Call, node: ast.AST, key: Selector) -> list[ast.arg]:
        """The parameters that take this key of the dict in `f(**node)`, if every callee has one."""
        calls = self._program.calls
        if not is_unpacked(node) or not calls.is_seen_into(call):
            return []
        signatures = [link.function.args for link in calls.links(call)]
        found = [
            p for signature in signatures for p in (*signature.args, *signature.kwonlyargs) if p.arg == key
        ]
        return found if len(found) == len(signatures) else []

    def _return(self, node: ast.AST, path: Path) -> list[_Lead]:
        function = scope_of(node)
        if not isinstance(function, Function):
            return self._escape(node)
        parameter = returned_parameter(node, path, self._program.forwarded)
        if parameter in self._entries and parameter is not self._start:
            self._exits[parameter].append(path)
            return [(call, path) for call in self._entries[parameter]]
        callers = self._program.calls.callers(function)
        if callers.gaps or not callers.found:
            self._escape(node)
        return [(link.call, path) for link in callers.found]

    def _bind(self, binder: ast.AST, path: Path) -> Iterable[_Lead]:
        """Where the value goes from a target or parameter that takes it."""
        if isinstance(binder, Sequence):
            if not path or any(isinstance(item, ast.Starred) for item in binder.elts):
                return self._escape(binder)
            return [(item, path[1:]) for index, item in enumerate(binder.elts) if path[0] in (EACH, index)]
        if not path:
            self._bindings.append(binder)
        if isinstance(binder, ast.Name | ast.arg | ast.Attribute):
            reads = (
                self._attribute_reads(binder)
                if isinstance(binder, ast.Attribute)
                else self._variable_reads(binder)
            )
            # `x += y` uses the value, or else keeps it among the items of `x`.
            updates = _augmented_targets(binder)
            self._uses += () if path else updates
            return [(read, path) for read in (*reads, *(updates if path else ()))]
        if isinstance(binder, ast.Subscript) and (made := self._program.values.objects(binder.value)):
            if all(isinstance(origin, ast.Dict) for origin in made):
                dicts = self._program.values.nodes(binder.value)
                return [(origin, (selector_of(binder.slice), *path)) for origin in dicts]
        return self._escape(binder)

    def _variable_reads(self, binder: ast.Name | ast.arg) -> list[ast.expr]:
        name = last_name(binder)
        if comprehension_binder(name, binder):
            inside = executed(statement_of(binder))
            return [n for n in inside if isinstance(n, ast.Name) and is_load(n) and n.id == name]
        owner = owner_of(name, binder)
        if isinstance(owner, ast.ClassDef) or (owner is None and isinstance(scope_of(binder), ast.ClassDef)):
            return self._field_reads(binder, name)
        if owner is None or may_be_reflected(binder, owner):
            self._escape(binder)
        if owner is None:
            return []
        reads: list[ast.expr] = [n for n in loads(name, owner) if binder in reaching(n, name).binders]
        if isinstance(owner, ast.Module) and outlives(binder):
            reads += self._imported_reads(binder, name)
        return reads

    def _field_reads(self, binder: ast.AST, name: str) -> list[ast.expr]:
        program, owner = self._program, scope_of(binder)
        assert isinstance(owner, ast.ClassDef)
        if name not in program.classes.fields(owner):
            self._escape(binder)
        reads = self._reads_of_attribute(binder, name, [owner])
        return [read for read in reads if program.classes.may_derive(read.value, owner)]

    def _imported_reads(self, binder: ast.AST, name: str) -> list[ast.expr]:
        program, home = self._program, file_of(binder)
        reads = reads_in(program, possible_importers(program, home, name), binder)
        indirect = program.unseen.global_reads(home, name)
        self._gaps += (*reads.gaps, *(gap for gap in indirect.gaps if not is_lookup_before(gap.at, binder)))
        held = program.values.objects(binder)
        return [
            read
            for read in dict.fromkeys((*reads.found, *indirect.found))
            if self._is_imported(read) and held & program.values.objects(read)
        ]

    def _is_imported(self, read: ast.expr) -> bool:
        if isinstance(read, ast.Attribute):
            return any(isinstance(o, ProjectModule) for o in self._program.values.origins(read.value))
        return all(isinstance(binder, ast.alias) for binder in reaching(read, last_name(read)).binders)

    def _attribute_reads(self, store: ast.Attribute) -> list[ast.expr]:
        classes = self._program.classes
        owners = classes.of_value(store.value)
        # A base class from outside, other than a plain container of layers, may read any attribute.
        if not owners or any(classes.external_bases(cls) - {"torch.nn.Module"} for cls in owners):
            self._escape(store)
        if outlives(store):
            self._gaps += self._program.unseen.attribute_reads(store.attr, dict.fromkeys(owners))
        reads = self._reads_of_attribute(store, store.attr, owners)
        return [read for read in reads if self._may_read(read, store, owners)]

    def _reads_of_attribute(
        self, binder: ast.AST, name: str, owners: list[ast.ClassDef]
    ) -> Iterator[ast.Attribute]:
        """The reads of the attribute on any object. Those that may be unseen are noted as gaps."""
        files = self._program.index.read(self._program.classes.possible_readers(name, owners), binder)
        self._gaps += files.gaps
        for file in dict.fromkeys([file_of(binder), *files.found]):
            fetches = fetches_by_string(file, name)
            self._gaps += (
                Gap(Cause.LOOKUP_BY_NAME, call) for call in fetches if self._may_fetch(call, owners)
            )
            yield from filter(is_load, file.attributes.get(name, ()))

    def _may_fetch(self, fetch: ast.Call, owners: list[ast.ClassDef]) -> bool:
        program = self._program
        if last_name(fetch) != "getattr" or not owners:
            return True
        held = (
            cls
            for origin in program.values.objects(fetch.args[0])
            for cls in program.classes.instance_lineage(origin)
        )
        return not set(owners).isdisjoint(held) or program.unseen.may_be_instance(fetch.args[0], owners)

    def _may_read(self, read: ast.Attribute, store: ast.Attribute, owners: list[ast.ClassDef]) -> bool:
        """Whether the read may see the store. One on an object of unknown class is noted as a gap."""
        classes, variable = self._program.classes, dotted(read)
        if variable and variable == dotted(store) and scope_of(read) is scope_of(store):
            local = reaching(read, variable)
            if store in local.binders or not local.from_entry:
                return store in local.binders
            if getattr(scope_of(store), "name", "") == "__init__":
                return False
        reader = class_of_self(read.value)
        if not outlives(store) or (reader and not any(reader in classes.family(cls) for cls in owners)):
            return False
        holders = self._program.values.objects(read.value)
        readers = classes.of_value(read.value)
        if holders & self._program.values.objects(store.value) or set(readers) & set(owners):
            return not (variable and class_of_self(read.value)) or self._is_not_overwritten(read, variable)
        if not _is_used_as_option(read) and self._program.unseen.may_be_instance(read.value, owners):
            self._escape(read)
        return False

    def _is_not_overwritten(self, read: ast.Attribute, variable: str) -> bool:
        local = reaching(read, variable)
        placeholders = (self._program.values.objects(binder) for binder in local.binders)
        return local.from_entry or not all(placeholders)


def _augmented_targets(binder: ast.AST) -> list[ast.expr]:
    """The targets of `x += ...` in the binder's file that may read what it binds."""
    variable = dotted(binder) or last_name(binder)

    def reads_it(target: ast.expr) -> bool:
        local = reaching(target, variable)
        if isinstance(target, ast.Attribute) and isinstance(binder, ast.Attribute) and local.from_entry:
            if scope_of(target) is not scope_of(binder):
                return class_of_self(target.value) is class_of_self(binder.value) and outlives(binder)
        return binder in local.binders

    return list(filter(reads_it, _augmented_in(file_of(binder)).get(variable, ())))


@cached
def _augmented_in(file: SourceFile) -> dict[str | None, list[ast.expr]]:
    found: dict[str | None, list[ast.expr]] = {}
    for update in file.nodes(ast.AugAssign):
        found.setdefault(dotted(update.target), []).append(update.target)
    return found


def _is_used_as_option(read: ast.Attribute) -> bool:
    """Whether it is treated as a text or a table of settings, as `args.scheduler` is."""
    member = attribute_on(read)
    if member and (call := call_of(member)):
        is_bare_update = member.attr == "update" and not arguments(call)  # a scaler's, not a dict's
        return not is_bare_update and (hasattr(str, member.attr) or hasattr(dict, member.attr))
    if member and not attribute_on(member) and member.attr not in ("step", "param_groups"):
        return True
    return isinstance(parent(read), ast.Compare | ast.FormattedValue) or is_only_looked_at(read)


def attributes_on(program: Program, start: ast.AST | None, *names: str) -> list[ast.Attribute]:
    """Each `value.name` in sight, read or assigned, for the value that flows from `start`."""
    members = map(attribute_on, flow_from(program, start).found if start else ())
    return [member for member in members if member and member.attr in names]
