"""What may run after what, across calls and returns."""

import ast
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import NamedTuple

from codemods.analysis.budget import Limit
from codemods.analysis.local.conditions import Condition, conditions_of
from codemods.analysis.local.control_flow import graph_of, point_of
from codemods.analysis.local.graphs import reachable
from codemods.analysis.local.scopes import Scope, class_of_method, scope_of
from codemods.analysis.local.syntax import Function, assigned_in, cached, enclosing_loops, executed, read_in
from codemods.analysis.program import Program
from codemods.analysis.unseen.callers import starts_a_worker
from codemods.findings import CannotFix, place
from codemods.source.file import children_last_first, parent

_POINTS = (ast.stmt, ast.ExceptHandler, ast.match_case)

Test = Callable[[ast.AST], object]
Truth = Callable[[ast.expr], bool | None]
Stack = tuple[ast.Call, ...]
_EXACT_ROUTES = 300
"""Layers that call each other have exponentially many routes."""


@dataclass(frozen=True)
class Visit:
    """A node that a walk along control flow has reached."""

    node: ast.AST
    stack: Stack
    """The calls that were entered to get here, outermost first."""


class _State(NamedTuple):
    """A position of the walk: a point, the index of its next event, and the open calls."""

    scope: Scope
    point: ast.AST
    next_event: int
    stack: Stack


def runs_after(
    program: Program,
    start: ast.AST,
    *,
    wanted: Test,
    until: Test,
    truth: Truth = lambda _test: None,
    again: bool = False,
    all_routes: bool = True,
) -> list[Visit]:
    """The wanted statements, calls and attribute accesses that can run after `start`.

    A path ends at a node that passes `until`, which is still reported if it is wanted. Paths go into
    the project functions that matter and back out to all callers. Exceptions are not followed, and a
    `for` loop is taken to run at least once. `truth` may settle which branch of an `if` runs.
    With `again`, a callback whose caller is unseen may be called once more after it returns.
    Without `all_routes` a function is entered only once, which finds the same nodes far more quickly.
    Raises CannotFix if there are too many paths.
    """
    return _Walk(program, start, wanted, until, truth, again=again, all_routes=all_routes).run()


def nodes_after(
    program: Program,
    start: ast.AST,
    *,
    wanted: Test,
    until: Test,
    truth: Truth = lambda _test: None,
    again: bool = False,
) -> list[ast.AST]:
    """As `runs_after`, without the calls that lead to each node."""
    visits = runs_after(
        program, start, wanted=wanted, until=until, truth=truth, again=again, all_routes=False
    )
    return list(dict.fromkeys(visit.node for visit in visits))


@cached
def _events(point: ast.AST) -> list[ast.AST]:
    """The point itself, then its calls and attribute accesses in the order of evaluation."""
    found: list[ast.AST] = []
    pending = [point]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Call | ast.Attribute) and node is not point:
            found.append(node)
        if isinstance(node, ast.Lambda | ast.ClassDef | ast.Module | Function):
            continue
        pending += [child for child in reversed(children_last_first(node)) if not isinstance(child, _POINTS)]
    return [point, *reversed(found)]


class _Walk:
    """One search of `runs_after`."""

    def __init__(
        self,
        program: Program,
        start: ast.AST,
        wanted: Test,
        until: Test,
        truth: Truth,
        *,
        again: bool,
        all_routes: bool,
    ) -> None:
        self._all_routes = all_routes
        self._again = again
        self._truth = truth
        self._program = program
        self._start = start
        self._wanted = wanted
        self._until = until
        self._visits: dict[Visit, None] = {}
        self._runs: dict[tuple[Function, Test], bool] = {}
        self._passes: dict[Test, dict[Function, bool]] = defaultdict(dict)
        """Whether each function has an event of its own that passes the test."""
        self._barren: dict[Test, set[Function]] = defaultdict(set)
        """The functions that lead to none."""
        self._returns: dict[Function, bool] = {}
        self._routes: dict[tuple[object, ...], Stack] = {}
        self._assumed = _lasting_conditions(start)

    def run(self) -> list[Visit]:
        most = self._program.budget.allowance(Limit.STEPS)
        for count, _ in enumerate(reachable([self._after(self._start, ())], self._advance)):
            if count > most:
                raise CannotFix(f"too much code can run after {place(self._start)} to follow it all")
        return list(self._visits)

    def _after(self, node: ast.AST, stack: Stack) -> _State:
        point = point_of(node)
        events = _events(point)
        return _State(scope_of(node), point, events.index(node) + 1 if node in events else 1, stack)

    def _advance(self, state: _State, *, enters: bool = True) -> Iterator[_State]:
        graph = graph_of(state.scope)
        if state.point is graph.exit:
            yield from self._leave(state)
            return
        is_real = parent(state.point) is not None and state.point is not graph.entry
        for event in _events(state.point)[state.next_event :] if is_real else ():
            if self._wanted(event):
                self._visits[Visit(event, state.stack)] = None
            if self._until(event):
                return
            if isinstance(event, ast.Call) and event not in state.stack and self._may_go_deeper(event, state):
                callees = [link.function for link in self._program.calls.links(event)]
                stack = (*state.stack, event)
                entered = [
                    f for f in callees if enters and self._may_run(f, self._wanted) and self._is_new(f, stack)
                ]
                yield from (_State(f, f, 1, stack) for f in entered)
                if callees and not any(self._may_return(f, stack) for f in callees if f not in entered):
                    return
        for point in self._feasible(state, graph.successors[state.point]):
            yield _State(state.scope, point, 0, state.stack)

    def _is_new(self, function: Function, stack: Stack) -> bool:
        """Whether to enter by this route. Of very many, one stands for all that begin and end alike."""
        key = (*stack[:1], stack[-1], function) if len(self._routes) > _EXACT_ROUTES else (*stack, function)
        return self._routes.setdefault(key if self._all_routes else (function,), stack) == stack

    def _may_go_deeper(self, call: ast.Call, state: _State) -> bool:
        return not self._program.budget.exceeds(Limit.DEPTH, len(state.stack) + 1, call)

    def _feasible(self, state: _State, successors: list[ast.AST]) -> list[ast.AST]:
        """The successors that can run, given `truth` and the conditions known at the start."""
        if isinstance(state.point, ast.For):
            return successors[:1]
        if isinstance(state.point, ast.If) and (known := self._truth(state.point.test)) is not None:
            return successors[:1] if known else successors[1:]
        if isinstance(state.point, ast.If) and self._assumed and state.scope is scope_of(self._start):
            for holds, taken in ((True, successors[:1]), (False, successors[1:])):
                if _terms(state.point.test, holds) <= self._assumed:
                    return taken
        return successors

    def _leave(self, state: _State) -> Iterator[_State]:
        """Where the walk goes on when a scope ends: in the caller that it came from, or else in all."""
        if state.stack:
            yield self._after(state.stack[-1], state.stack[:-1])
        elif isinstance(state.scope, Function):
            answer = self._program.calls.callers(state.scope)
            callers = answer.found
            yield from (self._after(link.call, ()) for link in callers)
            if self._again and not (all(map(starts_a_worker, answer.gaps)) and (callers or answer.gaps)):
                yield _State(state.scope, state.scope, 1, ())
            owner = class_of_method(state.scope)
            if owner and not callers and state.scope.name == "__init__":
                methods = (m for m in owner.body if isinstance(m, Function) and m is not state.scope)
                yield from (_State(m, m, 1, ()) for m in methods if not self._program.calls.callers(m).found)

    def _may_return(self, function: Function, stack: Stack) -> bool:
        """Whether some path through a function that the walk does not enter here gets past `until`.

        The function is walked once, not once for each way of getting there.
        """
        if function not in self._returns:
            self._returns[function] = True  # while it calls itself
            self._returns[function] = not self._may_run(function, self._until) or any(
                state.point is graph_of(function).exit
                for state in reachable(
                    [_State(function, function, 1, stack)], partial(self._advance, enters=False)
                )
            )
        return self._returns[function]

    def _may_run(self, function: Function, test: Test) -> bool:
        """Whether the function, or one that it may call, contains an event that passes the test."""
        passes, barren = self._passes[test], self._barren[test]
        if function in barren:
            return False
        if (function, test) not in self._runs:
            tried = []
            for candidate in chain([function], self._program.calls.each_run_by(function, barren)):
                if candidate not in passes:
                    passes[candidate] = any(map(test, _events_in(candidate)))
                if passes[candidate]:
                    break
                tried.append(candidate)
            else:
                # Screening looks only a few calls deep, so the others may lead further than this one.
                barren.update([] if self._program.budget.is_screening else tried)
            self._runs[function, test] = passes[candidate]
        return self._runs[function, test]


@cached
def _events_in(function: Function) -> list[ast.AST]:
    return [node for node in executed(function) if isinstance(node, ast.Call | ast.Attribute | ast.stmt)]


@cached
def _terms(test: ast.expr, holds: bool) -> set[tuple[str, bool]]:
    return {(ast.dump(term.test), term.holds) for term in Condition(test, holds).terms()}


@cached
def _lasting_conditions(start: ast.AST) -> set[tuple[str, bool]]:
    """The flags that are known at `start` and that its function does not change."""
    if isinstance(start, ast.arg) or not enclosing_loops(start):
        return set()
    changing = assigned_in(enclosing_loops(start)[-1])
    terms = (term for condition in conditions_of(start) for term in condition.terms())
    return {
        (ast.dump(term.test), term.holds)
        for term in terms
        if not read_in(term.test) & changing and not any(isinstance(n, ast.Call) for n in ast.walk(term.test))
    }
