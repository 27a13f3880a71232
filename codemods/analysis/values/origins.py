"""Where a value comes from: follows it back through variables, attributes, arguments and returns."""

import ast
import re
from collections.abc import Iterable, Iterator

from codemods.analysis.budget import Limit
from codemods.analysis.local.containers import is_dict, items_of, unpacked_in
from codemods.analysis.local.definitions import (
    EACH,
    Path,
    Selector,
    additions,
    assigned_value,
    may_be_module,
    reaching,
    selector_of,
)
from codemods.analysis.local.passing import keeps_keywords, returned_parameter
from codemods.analysis.local.scopes import class_of_self, default_of, scope_of
from codemods.analysis.local.syntax import (
    PROPERTIES,
    Function,
    argument,
    arguments,
    cached,
    decorator_names,
    dotted,
    is_load,
    is_none,
    last_name,
    position,
    receiver,
    returned_values,
)
from codemods.analysis.memory import remembered
from codemods.analysis.project.calls import Calls
from codemods.analysis.project.classes import Classes
from codemods.analysis.project.context import Project
from codemods.analysis.project.modules import External, Module
from codemods.analysis.project.records import Link, Origin, Part
from codemods.analysis.values.module_members import module_member, variable_sources
from codemods.source.file import SourceFile, file_of

_LONGEST_PATH = 4
"""A value that lies deeper inside containers counts as unknown."""
_SUGGESTS_A_CLASS = re.compile(r"^[A-Z]|(cls|class|_fn|factory|optimizer|scheduler)$")
_MUTABLE = ast.Dict | ast.List | ast.DictComp | ast.ListComp
_RECORDS = frozenset({"types.SimpleNamespace", "argparse.Namespace"})
_COPIES = frozenset(
    {ast.Name, ast.Attribute, ast.Subscript, ast.arg, ast.alias, ast.Call}
    | {ast.IfExp, ast.BoolOp, ast.NamedExpr, ast.Await}
)


_Lead = tuple[Origin, Path]


class Values:
    """Traces values back to their origins, as `program.values`."""

    def __init__(self, project: Project, classes: Classes, calls: Calls, *, tell_apart: bool = False) -> None:
        """With `tell_apart`, each of a scope's several calls of one factory is an origin of its own."""
        self._project = project
        self._classes, self._calls = classes, calls
        self._tell_apart = tell_apart
        self.memory = project.memory

    def origins(self, node: ast.AST, path: Path = ()) -> tuple[Origin, ...]:
        """Where the value of an expression, target or parameter may be made. `path` selects an item.

        Where the trail is lost, its last node or a `Part` stands for the unknown value.
        """
        return self.memory.recall_circular(Values._origins, self, (node, path, self._tell_apart))

    def _origins(self, node: ast.AST, path: Path, _tell_apart: bool) -> tuple[Origin, ...]:
        return self._trace([(node, path)])

    def origins_at(self, variable: str, at: ast.AST) -> tuple[Origin, ...]:
        """The origins that a name or dotted name would have, were it read at `at`."""
        base, _, name = variable.rpartition(".")
        if base:
            return self._trace(_leads(self._attribute(self.origins_at(base, at), name, variable, at), ()))
        return self._trace(_leads(variable_sources(self._project, name, at), ()))

    def objects(self, node: ast.AST, path: Path = ()) -> set[Origin]:
        """The origins as a set, without the literal `None`."""
        return {o for o in self.origins(node, path) if type(o) is not ast.Constant or o.value is not None}

    def nodes(self, node: ast.AST) -> list[ast.AST]:
        """The origins that are syntax nodes, without `None` and in source order."""
        return sorted((origin for origin in self.objects(node) if isinstance(origin, ast.AST)), key=position)

    def holds_only_dicts(self, node: ast.AST) -> bool:
        held = self.objects(node)
        return bool(held) and all(map(is_dict, held))

    @remembered
    def callees(self, call: ast.Call) -> tuple[Origin, ...]:
        """The origins of what the call runs. Empty for a tensor's or a builtin's method."""
        func = call.func
        if own := self._classes.own_classes(func):
            return tuple(own)
        if self.is_plain_method(func):
            return ()
        return tuple(origin for origin in self.origins(func) if not is_none(origin))

    def is_plain_method(self, func: ast.expr) -> bool:
        """Whether it is a method such as `view` or `get`, which the project does not define or store."""
        if not isinstance(func, ast.Attribute):
            return False
        project, name = self._project, func.attr
        is_plain = project.libraries.is_plain_method(name)
        if not project.budget.is_screening:
            is_own = not is_plain or self._may_be_own_member(name)
        elif is_plain:
            is_own = name in _functions_named_in(file_of(func))
        else:
            is_own = project.snapshot.may_define(name) or bool(_SUGGESTS_A_CLASS.search(name))
        return not (is_own or class_of_self(func.value) or may_be_module(func.value))

    @remembered
    def _may_be_own_member(self, name: str) -> bool:
        snapshot = self._project.snapshot
        return snapshot.may_define(name) or snapshot.mentions(f"{name} =", f'"{name}",', f"'{name}',")

    def external_name(self, node: ast.AST) -> str | None:
        """The dotted name of what the node means, if that is one thing from outside the project."""
        origins = self.objects(node)
        only = origins.pop() if len(origins) == 1 else None
        return only.name if isinstance(only, External) else None

    def constant(self, node: ast.AST) -> ast.Constant | None:
        """The literal that the node holds, if all its origins are equal literals."""
        origins = self.origins(node)
        constants = [origin for origin in origins if isinstance(origin, ast.Constant)]
        agree = len(constants) == len(origins) and len({repr(c.value) for c in constants}) == 1
        return constants[0] if agree else None

    def _trace(self, start: Iterable[_Lead]) -> tuple[Origin, ...]:
        found: dict[Origin, None] = {}
        seen: set[_Lead] = set()
        pending, budget = list(start), self._project.budget
        longest = budget.allowance(Limit.TRAIL)
        while pending:
            lead = pending.pop()
            if lead in seen:
                continue
            seen.add(lead)
            origin, path = lead
            leads_on = type(origin) in _COPIES or (path and isinstance(origin, ast.AST))
            traceable = leads_on and len(path) <= _LONGEST_PATH
            if traceable and len(seen) > longest:
                traceable = not budget.exceeds(Limit.TRAIL, len(seen), origin)  # type: ignore[arg-type]
            earlier = self._earlier(origin, path, self._tell_apart) if traceable else ()  # type: ignore[arg-type]
            # A lead that gives itself may be, among other things, an end of the trail.
            if not earlier or lead in earlier:
                for key in path:
                    origin = Part(origin, key)
                found[origin] = None
            pending += earlier
        return tuple(found)

    def sources(self, node: ast.AST, path: Path) -> list[_Lead]:
        """The nodes and paths one step nearer the origins.

        A node that is among its own sources may also hold something unknown.
        """
        return self._earlier(node, path, self._tell_apart)

    @remembered
    def _earlier(self, node: ast.AST, path: Path, _tell_apart: bool) -> list[_Lead]:
        """The result of `_step`, remembered because many trails run through the same nodes."""
        return list(self._step(node, path))

    def _step(self, node: ast.AST, path: Path) -> Iterable[_Lead]:
        match node:
            case ast.Name() | ast.Attribute() | ast.Subscript() if not is_load(node):
                source = assigned_value(node)
                if source and source[1] and any(map(is_dict, self.origins(source[0]))):
                    return []  # looping over a dict, or unpacking it, gives its keys
                return [(source[0], source[1] + path)] if source else []
            case ast.Name(id=name):
                return [*_leads(variable_sources(self._project, name, node), path), *_appended(node, path)]
            case ast.Attribute(value=base, attr=name):
                stores = self._attribute(self.origins(base), name, dotted(node), node)
                return [*_leads(stores, path), *_appended(node, path)]
            case ast.Subscript(value=base, slice=index) if not isinstance(index, ast.Slice):
                return [(base, (selector_of(index), *path))]
            case ast.arg():
                return self._parameter(node, path)
            case ast.alias():
                module, member = self._project.modules.imported(node)
                return _leads(module_member(self._project, module, member) if member else [module], path)
            case ast.Call():
                return self._result(node, path)
            case ast.IfExp(body=one, orelse=other):
                return [(one, path), (other, path)]
            case ast.BoolOp(values=choices):
                return _leads(choices, path)
            case ast.NamedExpr(value=value) | ast.Await(value=value):
                return [(value, path)]
        return self._items(node, path) if path else []

    def _items(self, container: ast.AST, path: Path) -> list[_Lead]:
        written = _leads(items_of(container, path[0]), path[1:])
        if not isinstance(container, _MUTABLE):
            return written
        spread = (d for d in unpacked_in(container) if not isinstance(d, ast.Dict) or items_of(d, path[0]))
        return [*(written or [(container, path)]), *_leads(spread, path), *self._put_into(container, path)]

    def _put_into(self, container: ast.expr, path: Path) -> list[_Lead]:
        items = self._project.unseen.item_stores(container, path[0])
        return [(item.source, item.path + path[1:]) for item in items]

    def _attribute(
        self, bases: Iterable[Origin], name: str, variable: str | None, at: ast.AST
    ) -> Iterator[Origin]:
        """The stores and members that the attribute of these objects may come from."""
        if variable:
            local = reaching(at, variable)
            yield from local.binders
            # A placeholder may be filled in by a method that is called in between.
            sources = [assigned_value(store) for store in local.binders]
            if not local.from_entry and not any(source and is_none(source[0]) for source in sources):
                return
        for base in bases:
            if isinstance(base, Module):
                yield from module_member(self._project, base, name)
            elif not is_none(base):
                found = self._members(base, name, at)
                if not found and name in self._project.libraries.unwrapping_attributes:
                    found = [base]
                if not found or self._may_be_overridden_unseen(base):
                    found = [*found, Part(base, name)]
                yield from found

    def _may_be_overridden_unseen(self, base: Origin) -> bool:
        project, owner = self._project, class_of_self(base)
        return (
            owner is not None
            and not project.budget.is_screening
            and self._classes.has_unseen_subclasses(owner)
        )

    def _members(self, base: Origin, name: str, at: ast.AST) -> list[Origin]:
        found: list[Origin] = []
        for member in self._classes.members(base, name, at):
            if isinstance(member, Function) and decorator_names(member) & PROPERTIES:
                found += returned_values(member)
            elif not isinstance(member, Function) or "setter" not in decorator_names(member):
                found.append(member)
        if isinstance(base, ast.Call) and (given := argument(base, None, name)) and not found:
            return [given] if self.external_name(base.func) in _RECORDS else []
        return found

    def _parameter(self, parameter: ast.arg, path: Path) -> Iterator[_Lead]:
        project, function = self._project, scope_of(parameter)
        if not isinstance(function, Function) or class_of_self(parameter):
            return
        if parameter in (function.args.vararg, function.args.kwarg):
            yield from self._keyword(function, parameter, path)
            return
        calls = self._calls
        callers = [link for link in calls.callers(function).found if not calls.is_in_unused_factory(link)]
        default = default_of(parameter)
        others = project.unseen.arguments(parameter, function) if callers else [parameter]
        yield from _leads(others, path)
        for caller in callers:
            given = caller.argument_for(parameter)
            if given is not None:
                yield given, path
            elif (unpacked := _unpacked_dict(caller)) and self.holds_only_dicts(unpacked):
                yield unpacked, (parameter.arg, *path)
            elif default is None or caller.unpacks:
                yield parameter, path
        if default is not None and (not callers or any(c.argument_for(parameter) is None for c in callers)):
            yield default, path

    def _keyword(self, function: Function, rest: ast.arg, path: Path) -> Iterator[_Lead]:
        """The sources of `kwargs["name"]`."""
        if rest is function.args.kwarg and path and isinstance(path[0], str) and keeps_keywords(function):
            callers = self._calls.callers(function)
            for link in callers.found:
                if given := argument(link.call, None, path[0]):
                    yield given, path[1:]
                else:
                    yield rest, path
            yield from [(rest, path)] if callers.gaps else ()

    def _is_repeated_factory(self, call: ast.Call, path: Path) -> bool:
        """Whether the call makes a new object, and its scope calls the same function elsewhere too."""
        calls = self._calls
        functions = [link.function for link in calls.links(call) if not link.constructs]
        others = (link.call for function in functions for link in calls.calls_by_name(function))
        if not any(other is not call and scope_of(other) is scope_of(call) for other in others):
            return False
        results = self._project.values.objects(call, path)
        return all(isinstance(o, ast.Call) and scope_of(o) in calls.functions_run_by(call) for o in results)

    def _imported_by(self, call: ast.Call) -> Module | None:
        """The module of `importlib.import_module("name")`."""
        if last_name(call) != "import_module" or len(arguments(call)) != 1 or not call.args:
            return None
        name = self.constant(call.args[0])
        if name is None or not isinstance(name.value, str) or name.value.startswith("."):
            return None
        return self._project.modules.resolve(file_of(call).path, name.value, 0)

    def _result(self, call: ast.Call, path: Path) -> Iterator[_Lead]:
        forwarded = self._project.forwarded(call)
        if isinstance(forwarded, ast.expr):
            yield forwarded, path
        elif forwarded is not None:
            if path and isinstance(path[0], int) and path[0] < len(forwarded):
                yield forwarded[path[0]], path[1:]
        elif module := self._imported_by(call):
            yield module, path
        elif self._calls.is_left_out(call) or (self._tell_apart and self._is_repeated_factory(call, path)):
            yield call, path
        elif (item := _item_behind_view(call, path)) and self.holds_only_dicts(item[0]):
            yield item
        elif path and dotted(call.func) == "dict" and (given := argument(call, None, str(path[0]))):
            yield given, path[1:]
            yield from self._put_into(call, path)
        else:
            links = [link for link in self._calls.links(call) if not link.constructs]
            yield from (lead for link in links for lead in _returned(self._project, link, path))
            if not links or not self._calls.is_seen_into(call) or self._classes.made_by(call):
                yield call, path


def _leads(sources: Iterable[Origin], path: Path) -> list[_Lead]:
    return [(source, path) for source in sources]


def _returned(project: Project, link: Link, path: Path) -> Iterator[_Lead]:
    values = returned_values(link.function)
    # Taking an item that a tuple lacks would raise, so the caller gets one of the other results.
    for value in [v for v in values if not (path and _lacks(v, path[0]))] or values:
        parameter = returned_parameter(value, path, project.forwarded)
        given = link.argument_for(parameter) if parameter else None
        yield (given, ()) if given else (value, path)


def _lacks(value: ast.expr, key: Selector) -> bool:
    is_exact = isinstance(value, ast.Tuple) and not any(isinstance(i, ast.Starred) for i in value.elts)
    return is_exact and isinstance(key, int) and not items_of(value, key)


def _appended(variable: ast.Name | ast.Attribute, path: Path) -> list[_Lead]:
    return _leads(additions(variable, "append"), path[1:]) if path else []


@cached
def _functions_named_in(file: SourceFile) -> set[str]:
    return {function.name for function in file.nodes(ast.FunctionDef, ast.AsyncFunctionDef)}


def _unpacked_dict(link: Link) -> ast.expr | None:
    """The `d` of `f(**d)`, if the call unpacks nothing else."""
    unpacked = unpacked_in(link.call)
    is_alone = not link.preset and not any(isinstance(given, ast.Starred) for given in link.call.args)
    return unpacked[0] if len(unpacked) == 1 and is_alone else None


def _item_behind_view(call: ast.Call, path: Path) -> tuple[ast.expr, Path] | None:
    """The dict and the path in it, for an item of `d.values()` or a value among `d.items()`."""
    if (whole := receiver(call, "values")) and path:
        return whole, (EACH, *path[1:])
    if (whole := receiver(call, "items")) and path[1:2] == (1,):
        return whole, (EACH, *path[2:])
    return None
