"""Walks back from a value one step at a time, and tells a function's callers apart.

`origins` gives only the ends of a value's trail, for all callers together. Use `Trails` to see the nodes
on the way or to go on through operators, and `Evaluator` to compute something for each node.
"""

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from typing import Generic, NamedTuple, TypeVar

from codemods.analysis.budget import Limit
from codemods.analysis.local.containers import unpacked_in
from codemods.analysis.local.definitions import EACH, Path, Selector, assigned_value, reaching, selector_of
from codemods.analysis.local.graphs import reachable
from codemods.analysis.local.scopes import class_of_self, scope_of
from codemods.analysis.local.syntax import (
    Function,
    argument,
    arguments,
    cached,
    dotted,
    executed,
    is_augmented,
    is_load,
    last_name,
    returned_values,
    statement_of,
)
from codemods.analysis.program import Program
from codemods.analysis.project.records import Link

_Value = TypeVar("_Value")
_SAME_ITEMS = frozenset({"list", "tuple", "iter", "reversed", "tqdm", "cycle"})

_REMEMBERED_CALLS = 3
"""Beyond these, a parameter leads to all its callers. Nested layers have exponentially many routes."""
_LEADS_WITH_CALLS = 10_000
"""A larger trail goes on without telling callers apart, and so finds more sources, not fewer."""


def _entering(calls: tuple[Link, ...], link: Link) -> tuple[Link, ...]:
    return (*(calls[: calls.index(link)] if link in calls else calls), link)


class Lead(NamedTuple):
    """A point on a value's trail: the item at `path` inside `node`."""

    node: ast.AST
    path: Path = ()
    calls: tuple[Link, ...] = ()
    """The calls whose results led here, innermost last."""
    selecting: tuple[tuple[ast.AST, tuple[Link, ...]], ...] = ()
    """For each key of the path, the node that added it and the calls that it stood in."""

    def at(self, node: ast.AST) -> "Lead":
        """The lead to the same item of another node."""
        return Lead(node, self.path, self.calls, self.selecting)

    def operand(self, node: ast.AST) -> "Lead":
        """The lead to the whole value of another node, within the same calls."""
        return Lead(node, (), self.calls)

    def item_of(self, container: ast.AST, *keys: Selector) -> "Lead":
        """The lead to the same value, as an item of a container."""
        return self.moved(container, (*keys, *self.path))

    def picked(self, item: ast.AST, count: int = 1) -> "Lead":
        """The lead to the same value, once `count` keys of the path have led to this item."""
        return self.moved(item, self.path[count:])

    def moved(self, node: ast.AST, path: Path) -> "Lead":
        """The lead to another node and path.

        A node adds keys only once in each call, or `x = x[0]` in a loop would never end.
        """
        added = len(path) - len(self.path)
        if added > 0 and (self.node, self.calls) in self.selecting:
            return self.at(node)
        return Lead(
            node, path, self.calls, ((self.node, self.calls),) * added + self.selecting[max(-added, 0) :]
        )

    def inside(self, link: Link) -> "Lead":
        """The same lead, within one more call. A recursive call takes the place of its earlier self."""
        return self._replace(calls=_entering(self.calls, link)[-_REMEMBERED_CALLS:])

    @property
    def caller(self) -> Link | None:
        """The call through which the trail has entered the node's function, if it has."""
        return self.calls[-1] if self.calls and self.calls[-1].function is scope_of(self.node) else None


_Operands = Callable[[Lead], Iterable[Lead]]


class Trails:
    """Follows copies: variables, attributes, containers, parameters and returned values.

    A lead that is among its own sources may also hold something unknown. `x += y` counts as a copy of the
    earlier `x`, as it is for a tensor.
    """

    def __init__(
        self, program: Program, links: Iterable[Link] = (), is_end: Callable[[ast.AST], bool] | None = None
    ) -> None:
        """`links` adds callers that do not spell a function's name. No trail goes past an `is_end` node."""
        self.program = program
        self._is_end = cache(is_end or (lambda _: False))
        self._sources: dict[Lead, list[Lead]] = {}
        self._firsts: dict[object, Lead] = {}
        self._links: dict[Function, list[Link]] = {}
        for link in links:
            self._links.setdefault(link.function, []).append(link)

    def sources(self, lead: Lead) -> list[Lead]:
        """The leads that the value is directly copied from."""
        found = self._sources.get(lead)
        if found is None:
            steps = () if self._is_end(lead.node) else self._step(lead)
            found = self._sources[lead] = list(map(self._first_like, steps))
        return found

    def _first_like(self, lead: Lead) -> Lead:
        """One lead for all that differ only in how their path came about."""
        if len(self._firsts) > _LEADS_WITH_CALLS:
            lead = Lead(lead.node, lead.path, (), lead.selecting)
        return self._firsts.setdefault((lead.node, lead.path, lead.calls), lead)

    def leads(self, start: Lead) -> Iterator[Lead]:
        """Every lead on the trail, nearest first."""
        return bounded(self.program, [start], self.sources, start.node)

    def ends(self, start: Lead, operands: _Operands = lambda _: ()) -> list[Lead]:
        """The leads at which the trail ends. It goes on through any `operands` of a computed value."""
        return self.ends_of_all([start], operands)

    def ends_of_all(self, starts: Sequence[Lead], operands: _Operands) -> list[Lead]:
        """As `ends`, for several trails at once. What they share is walked only once."""
        found = []

        def earlier(lead: Lead) -> list[Lead]:
            leads = self.sources(lead) or ([] if self._is_end(lead.node) else list(operands(lead)))
            if not leads or lead in leads:
                found.append(lead)
            return leads

        for _ in bounded(self.program, starts, earlier, starts[0].node) if starts else ():
            pass  # each step records whether it is an end
        return found

    def _step(self, lead: Lead) -> Iterable[Lead]:
        match node := lead.node:
            case ast.Name() | ast.Attribute() if is_augmented(node):
                return map(lead.at, reaching(statement_of(node), dotted(node) or "").binders)
            case ast.Subscript(value=whole, slice=index) if is_augmented(node):
                return [lead.item_of(whole, selector_of(index))]
            case ast.Attribute() if is_load(node):
                return self._attribute(lead, node)
            case ast.Subscript(value=whole, slice=ast.Slice() | ast.Tuple()) if is_load(node):
                return [lead.at(whole)]
            case ast.DictComp(value=value) if lead.path:
                return [lead.picked(value)]
            case ast.arg():
                return self._parameter(lead, node)
            case ast.Call():
                return self._result(lead, node)
        return self._copies(lead)

    def _copies(self, lead: Lead) -> list[Lead]:
        """The step that `origins` takes. The lead itself stands for any sources that are no nodes."""
        earlier = self.program.values.sources(lead.node, lead.path)
        nodes = [lead.moved(source, path) for source, path in earlier if isinstance(source, ast.AST)]
        return [*nodes, lead] if 0 < len(nodes) < len(earlier) else nodes

    def _attribute(self, lead: Lead, read: ast.Attribute) -> list[Lead]:
        stores = [source for source in self._copies(lead) if not isinstance(source.node, Function)]
        return stores or ([] if class_of_self(read.value) else [lead.item_of(read.value, read.attr)])

    def _parameter(self, lead: Lead, parameter: ast.arg) -> Iterator[Lead]:
        function = scope_of(parameter)
        if not isinstance(function, Function):
            return
        outer = lead._replace(calls=lead.calls[:-1] if lead.caller else ())
        if lead.caller:
            links = [lead.caller]
        else:
            callers = self.program.calls.callers(function)
            links = [*callers.found, *self._links.get(function, ())]
            yield from [lead] if callers.gaps else ()
        for link in links:
            if given := link.value_for(parameter):
                yield outer.at(given)
                continue
            yield from (outer.item_of(a.value, EACH) for a in link.call.args if isinstance(a, ast.Starred))
            yield from (outer.item_of(mapping, parameter.arg) for mapping in unpacked_in(link.call))
            yield lead

    def _result(self, lead: Lead, call: ast.Call) -> Iterator[Lead]:
        calls = self.program.calls
        links = [link for link in calls.links(call) if not link.constructs]
        for link in links:
            yield from map(lead.inside(link).at, returned_values(link.function))
            yield from map(lead.inside(link).picked, _yielded(link.function) if lead.path else ())
        if links:
            yield from () if calls.is_seen_into(call) and not self.program.classes.made_by(call) else [lead]
        elif last_name(call) == "next" and call.args:
            yield lead.item_of(call.args[0], EACH)
            yield from map(lead.at, call.args[1:])
        elif lead.path:
            yield from self._item(lead, call)

    def _item(self, lead: Lead, call: ast.Call) -> Iterator[Lead]:
        """The sources of an item of what a class or a library call makes."""
        classes, name, (key, *rest) = self.program.classes, last_name(call), lead.path
        first = next(iter(call.args), None)
        if made := classes.made_by(call):
            getters = [m for cls in made for m in classes.lookup(cls, "__getitem__")]
            for getter in getters:
                yield from map(lead.picked, returned_values(getter)) if isinstance(getter, Function) else ()
            fields = [field for cls in made for field in classes.fields(cls)]
            if key in fields and (given := argument(call, fields.index(key), str(key))):
                yield lead.picked(given)
        elif name in _SAME_ITEMS and first:
            yield lead.at(first)
        elif name == "enumerate" and first and rest[:1] == [1]:
            yield lead.moved(first, (key, *rest[1:]))
        elif name == "zip":
            yield from self._column(lead, call)
        elif name in ("dict", "values", "items"):
            yield from self._copies(lead)

    @staticmethod
    def _column(lead: Lead, call: ast.Call) -> list[Lead]:
        """The sources of an item of a row, where the call zips its arguments."""
        match lead.path, arguments(call):
            case (row, column, *rest), [ast.Starred(value=columns), *_]:
                return [lead.moved(columns, (column, row, *rest))]
            case (row, column, *rest), given:
                chosen = given[column:][:1] if isinstance(column, int) else given
                return [lead.moved(source, (row, *rest)) for source in chosen]
        return []


class Evaluator(ABC, Generic[_Value]):
    """Computes a value for each lead, once, from those of its sources and operands."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.trails = Trails(program)
        self._known: dict[Lead, _Value] = {}
        self._entered: tuple[Link, ...] = ()
        """All the calls around the lead in hand, which itself remembers only the last few."""

    def of(self, lead: Lead | ast.AST) -> _Value:
        """The value of the lead or node. It is `_unknown` within a cycle or beyond the budget."""
        lead = lead if isinstance(lead, Lead) else Lead(lead)
        if lead not in self._known:
            self._known[lead] = self._unknown(lead)  # what a value that depends on itself sees of itself
            exceeds = partial(self.program.budget.exceeds, at=lead.node)
            outer = self._entered
            self._entered = _entering(outer, lead.calls[-1]) if lead.calls else ()
            try:
                if not exceeds(Limit.DEPTH, len(self._entered)) and not exceeds(
                    Limit.STEPS, len(self._known)
                ):
                    self._known[lead] = self._evaluate(lead)
            finally:
                self._entered = outer
        return self._known[lead]

    @abstractmethod
    def _evaluate(self, lead: Lead) -> _Value:
        """Computes the lead's value. It calls `of` for the leads that it needs."""

    @abstractmethod
    def _unknown(self, lead: Lead) -> _Value:
        """The value that says nothing about the lead."""


def bounded(
    program: Program, starts: Iterable[_Value], earlier: Callable[[_Value], Iterable[_Value]], at: ast.AST
) -> Iterator[_Value]:
    """Yields what `reachable` does, up to the limit for one walk back from the node `at`."""
    most = program.budget.allowance(Limit.SLICE)
    for count, found in enumerate(reachable(starts, earlier)):
        if count > most and program.budget.exceeds(Limit.SLICE, count, at):
            return
        yield found


def sole_source(lead: Lead) -> Lead | None:
    """The expression behind a variable that is bound in one place only, or a parameter of an entered call."""
    variable = dotted(lead.node) if is_load(lead.node) else None
    found = reaching(lead.node, variable) if variable else None
    if found is None or len(found.binders) != 1 or found.from_entry:
        return None
    binder = found.binders[0]
    if isinstance(binder, ast.arg) and (caller := lead.at(binder).caller):
        given = caller.value_for(binder)
        return Lead(given, lead.path, lead.calls[:-1]) if given else None
    source = assigned_value(binder)
    return lead.at(source[0]) if source and not source[1] else None


@cached
def _yielded(function: Function) -> list[ast.expr]:
    return [node.value for node in executed(function) if isinstance(node, ast.Yield) and node.value]
