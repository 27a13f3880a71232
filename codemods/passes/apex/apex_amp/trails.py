"""Follows a tensor back to the expressions that made it, one call at a time, so callers are told apart."""

import ast
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple

from codemods.queries import (
    EACH,
    Function,
    Limit,
    Link,
    Program,
    Selector,
    Sequence,
    additions,
    argument,
    arguments,
    assigned_value,
    cached,
    calls_in,
    class_of_self,
    default_of,
    dotted,
    executed,
    is_load,
    items_of,
    last_name,
    parent,
    position,
    reaching,
    receiver,
    remembered,
    returned_values,
    scope_of,
    selector_of,
    sole_target,
    statement_of,
)

_SAME_ITEMS = frozenset({"list", "tuple", "iter", "reversed", "tqdm", "cycle", "DataLoader", "Subset"})
_CONTAINERS = Sequence | ast.Dict | ast.ListComp | ast.GeneratorExp


class Lead(NamedTuple):
    node: ast.AST
    path: tuple[tuple[Selector, ast.AST], ...] = ()
    """The items still to select, each with the node that asks for it."""
    entered: tuple[Link, ...] = ()
    """The calls whose results led here, innermost last."""

    def at(self, node: ast.AST) -> "Lead":
        return self._replace(node=node)

    def operand(self, node: ast.AST) -> "Lead":
        return Lead(node, (), self.entered)

    def item_of(self, node: ast.AST, *keys: Selector) -> "Lead":
        """A node asks only once, or `x = x[0]` in a loop would never end."""
        is_repeated = any(asker is self.node for _, asker in self.path)
        asked = () if is_repeated else tuple((key, self.node) for key in keys)
        return Lead(node, (*asked, *self.path), self.entered)

    def picked(self, node: ast.AST, count: int = 1) -> "Lead":
        return Lead(node, self.path[count:], self.entered)

    @property
    def keys(self) -> tuple[Selector, ...]:
        return tuple(key for key, _ in self.path)


class Trails:
    """A trail that is lost ends at a variable or a parameter, which shows nothing about the tensor."""

    def __init__(
        self, program: Program, links: Iterable[Link] = (), is_end: Callable[[ast.AST], bool] | None = None
    ) -> None:
        """`links` adds callers: nobody calls a layer's `forward` by its name."""
        self._program = program
        self._is_end = cache(is_end or (lambda _: False))
        self._steps = cache(lambda lead: list(self._step(lead)))
        self._links: dict[Function, list[Link]] = {}
        for link in links:
            self._links.setdefault(link.function, []).append(link)

    def ends(self, start: Lead, operands: Callable[[Lead], Iterable[Lead]] = lambda _: ()) -> list[Lead]:
        """Through variables, containers, parameters and returns, and on through what `operands` gives."""
        leads, seen, found = [start], {start}, []
        for lead in leads:
            earlier: list[Lead] = []
            if not self._is_end(lead.node):
                if not self._program.budget.exceeds(Limit.SLICE, len(leads), lead.node):
                    earlier = self._steps(lead) or list(operands(lead))
            if not earlier or lead in earlier:
                found.append(lead)
            leads += [other for other in dict.fromkeys(earlier) if other not in seen]
            seen.update(earlier)
        return found

    def _step(self, lead: Lead) -> Iterable[Lead]:
        match node := lead.node:
            case ast.Name() | ast.Attribute() if not is_load(node):
                source = assigned_value(node)
                if isinstance(parent(node), ast.AugAssign):
                    return map(lead.at, reaching(statement_of(node), dotted(node) or "").binders)
                return [lead.item_of(source[0], *source[1])] if source else []
            case ast.Name(id=name):
                return [*map(lead.at, reaching(node, name).binders), *self._added(lead, node)]
            case ast.Attribute():
                return self._attribute(lead, node)
            case ast.Subscript(value=whole, slice=index):
                is_slice = isinstance(index, ast.Slice | ast.Tuple)
                return [lead.at(whole) if is_slice else lead.item_of(whole, selector_of(index))]
            case ast.alias():
                return [lead.at(o) for o in self._program.values.origins(node) if isinstance(o, ast.AST)]
            case ast.arg():
                return self._parameter(lead, node)
            case ast.IfExp(body=one, orelse=other):
                return [lead.at(one), lead.at(other)]
            case ast.NamedExpr(value=value):
                return [lead.at(value)]
            case ast.DictComp(value=value) if lead.path:
                return [lead.picked(value)]
            case ast.Call():
                return self._result(lead, node)
        is_selected = lead.path and isinstance(node, _CONTAINERS)
        return map(lead.picked, items_of(node, lead.keys[0])) if is_selected else ()

    @staticmethod
    def _added(lead: Lead, container: ast.Name | ast.Attribute) -> Iterator[Lead]:
        if not lead.path:
            return
        yield from map(lead.picked, additions(container, "append"))
        for statement in executed(scope_of(container)) if isinstance(lead.keys[0], str) else ():
            target = sole_target(statement)
            if isinstance(target, ast.Subscript) and isinstance(statement, ast.Assign):
                if dotted(target.value) == dotted(container) and last_name(target) == lead.keys[0]:
                    yield lead.picked(statement.value)

    def _attribute(self, lead: Lead, node: ast.Attribute) -> list[Lead]:
        if node.attr in ("T", "mT", "data"):
            return [lead.at(node.value)]
        if node.attr in ("shape", "dtype", "device", "ndim"):
            return []
        local = reaching(node, dotted(node) or "_._")
        stores = list(local.binders)
        stores += _members(self._program, node) if local.from_entry else ()
        found = [*map(lead.at, stores), *self._added(lead, node)]
        return found or ([] if class_of_self(node.value) else [lead.item_of(node.value, node.attr)])

    def _parameter(self, lead: Lead, parameter: ast.arg) -> Iterator[Lead]:
        function = scope_of(parameter)
        if not isinstance(function, Function):
            return
        if lead.entered and lead.entered[-1].function is function:
            links, entered = list(lead.entered[-1:]), lead.entered[:-1]
        else:
            callers = self._program.calls.callers(function)
            links, entered = [*callers.found, *self._links.get(function, ())], ()
            yield from [lead] if callers.gaps else ()
        for link in links:
            given = link.argument_for(parameter) or (None if link.unpacks else default_of(parameter))
            if given:
                yield Lead(given, lead.path, entered)
            else:
                packs = [a.value for a in link.call.args if isinstance(a, ast.Starred)]
                yield from (lead._replace(entered=entered).item_of(pack, EACH) for pack in packs)
                packs = [k.value for k in link.call.keywords if k.arg is None]
                yield from (lead._replace(entered=entered).item_of(pack, parameter.arg) for pack in packs)
                yield lead

    def _result(self, lead: Lead, call: ast.Call) -> Iterator[Lead]:
        calls, keys = self._program.calls, lead.keys
        links = [link for link in calls.links(call) if not link.constructs]
        for link in links:
            is_recursive = link in lead.entered
            entered = lead.entered[: lead.entered.index(link)] if is_recursive else lead.entered
            inner = lead._replace(entered=(*entered, link))
            yield from map(inner.at, returned_values(link.function))
            yield from map(inner.picked, _yielded(link.function) if keys else ())
        if links:
            yield from () if calls.is_seen_into(call) else [lead]
        elif last_name(call) == "next" and call.args:
            yield lead.item_of(call.args[0], EACH)
        elif keys:
            yield from self._item(lead, call)

    def _item(self, lead: Lead, call: ast.Call) -> Iterator[Lead]:
        classes, name, keys = self._program.classes, last_name(call), lead.keys
        first = next(iter(call.args), None) or argument(call, None, "dataset")
        if made := classes.made_by(call):
            getters = [m for cls in made for m in classes.declared(classes.lineage(cls), "__getitem__")]
            for getter in getters:
                yield from map(lead.picked, returned_values(getter)) if isinstance(getter, Function) else ()
            fields = [field for cls in made for field in classes.fields(cls)]
            if keys[0] in fields and (given := argument(call, fields.index(keys[0]), str(keys[0]))):
                yield lead.picked(given)
        elif name in _SAME_ITEMS and first:
            yield from () if argument(call, None, "collate_fn") else [lead.at(first)]
        elif name == "random_split" and first:
            yield lead.picked(first)
        elif name == "dict" and (given := argument(call, None, str(keys[0]))):
            yield lead.picked(given)
        elif name == "enumerate" and first and keys[1:2] == (1,):
            yield Lead(first, (lead.path[0], *lead.path[2:]), lead.entered)
        elif name in ("zip", "TensorDataset") and len(keys) > 1:
            if isinstance(first, ast.Starred):
                yield Lead(first.value, (lead.path[1], lead.path[0], *lead.path[2:]), lead.entered)
                return
            columns = arguments(call)
            for column in columns[keys[1] :][:1] if isinstance(keys[1], int) else columns:
                yield Lead(column, (lead.path[0], *lead.path[2:]), lead.entered)


@remembered
def _members(program: Program, read: ast.Attribute) -> list[ast.AST]:
    bases, classes = program.values.objects(read.value), program.classes
    members = {member for base in bases for member in classes.members(base, read.attr, read)}
    for cls in {cls for base in bases for cls in classes.behind(base)}:
        members.update(tensor for name, tensor in _buffers(cls) if name == read.attr)
    return sorted((member for member in members if not isinstance(member, Function)), key=position)


@cached
def _yielded(function: Function) -> list[ast.expr]:
    return [node.value for node in executed(function) if isinstance(node, ast.Yield) and node.value]


@cached
def _buffers(cls: ast.ClassDef) -> list[tuple[object, ast.expr]]:
    calls = (call for method in cls.body for call in calls_in(method) if receiver(call, "register_buffer"))
    return [(getattr(call.args[0], "value", None), call.args[1]) for call in calls if len(call.args) > 1]
