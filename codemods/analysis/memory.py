"""Remembers the answers to questions about a whole project, and keeps those that an edit cannot change."""

import functools
from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, Protocol, TypeVar, cast

from codemods.analysis.budget import Budget
from codemods.source.facts import Facts
from codemods.source.file import fact_about

_Query = TypeVar("_Query", bound=Callable[..., Any])
_Item = TypeVar("_Item")
_Fallback = Callable[[Any], object]
_Arguments = tuple[Hashable, ...]
_Answers = dict[_Arguments, tuple[Any, int]]
"""The answers to one query by its arguments, each with the facts that it rests on."""
_Question = tuple[Hashable, _Arguments]


class _Open(NamedTuple):
    """A circular query that is being computed."""

    depth: int
    dependents: list[_Question]


class Memory:
    """The answers to queries, each with the facts that it rests on."""

    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self.answers: dict[Hashable, _Answers] = defaultdict(dict)
        self._distinct_facts: dict[int, int] = {}
        self._open: dict[_Arguments, _Open] = {}
        self._unfinished: _Open | None = None
        """The innermost open query whose unfinished answer has been used."""
        self._provisional: dict[_Question, tuple[Any, int, _Open]] = {}
        """The answers that rest on an unfinished one. They last until that is finished."""

    def without(self, changed: int) -> "Memory":
        """A copy without the answers that rest on one of the changed facts."""
        kept = Memory(self.facts)
        for query, answers in self.answers.items():
            copy = kept.answers[query] = answers.copy()
            for arguments in [arguments for arguments, (_, used) in answers.items() if used & changed]:
                del copy[arguments]
        return kept

    def recall_circular(
        self, query: Callable[..., tuple[_Item, ...]], owner: object, arguments: _Arguments
    ) -> tuple[_Item, ...]:
        """The remembered or computed result of a query that may depend on itself.

        While it is being computed, a nested request for it gets an empty tuple.
        """
        if known := self.answers[query].get(arguments):
            self.facts.used |= known[1]
            return cast("tuple[_Item, ...]", known[0])
        if arguments in self._open:
            self._rest_on(self._open[arguments])
            return ()
        self._open[arguments] = _Open(len(self._open), [])
        try:
            return self.learn(query, owner, arguments, is_final=True)
        finally:
            for question in self._open.pop(arguments).dependents:
                self._provisional.pop(question, None)

    def learn(
        self, query: Callable[..., _Item], owner: object, arguments: _Arguments, *, is_final: bool = False
    ) -> _Item:
        """Runs the query and stores its answer, for the time being if that rests on an unfinished one."""
        facts = self.facts
        if self._provisional and (known := self._provisional.get((query, arguments))):
            facts.used |= known[1]
            self._rest_on(known[2])
            return cast(_Item, known[0])
        # An answer about a tree goes when the tree does.
        outer, facts.used = facts.used, fact_about(arguments[0]) if arguments else 0
        earlier, self._unfinished = self._unfinished, None
        try:
            answer, used = query(owner, *arguments), facts.used
            if is_final or self._unfinished is None:
                self.answers[query][arguments] = answer, self._distinct_facts.setdefault(used, used)
            else:
                self._provisional[query, arguments] = answer, used, self._unfinished
                self._unfinished.dependents.append((query, arguments))
            return answer
        finally:
            facts.used |= outer
            own, self._unfinished = self._unfinished, earlier
            if own and not is_final:
                self._rest_on(own)

    def _rest_on(self, query: _Open) -> None:
        if self._unfinished is None or self._unfinished.depth < query.depth:
            self._unfinished = query


class _HasMemory(Protocol):
    memory: Memory


class _HasBudget(_HasMemory, Protocol):
    budget: Budget


def remembered(query: _Query) -> _Query:
    """Decorator that memoises a query about a program until an edit changes a fact that it used.

    It suits a function of a program, or a method of one of its analyses. The answer must hold neither.
    """

    @functools.wraps(query)
    def remembering(owner: _HasMemory, *arguments: Hashable) -> object:
        memory = owner.memory
        known = memory.answers[query].get(arguments)
        if known is None:
            return memory.learn(query, owner, arguments)
        memory.facts.used |= known[1]
        return known[0]

    return cast(_Query, remembering)


def budgeted(worst_case: _Fallback, meanwhile: _Fallback | None = None) -> Callable[[_Query], _Query]:
    """As `remembered`, for a query about one node that counts against the budget for unseen code.

    `worst_case` gives the answer once that budget is spent. `meanwhile`, which defaults to it, gives the
    answer that the question sees of itself while it is being worked out.
    """

    def decorate(query: _Query) -> _Query:
        def counted(owner: _HasBudget, node: Hashable, _query: object) -> tuple[object]:
            with owner.budget.unseen_query():
                return (query(owner, node),)

        @functools.wraps(query)
        def bounded(owner: _HasBudget, node: Hashable) -> object:
            memory, arguments = owner.memory, (node, query)
            if arguments not in memory.answers[counted] and not owner.budget.allows_unseen_query:
                return worst_case(node)
            found = memory.recall_circular(counted, owner, arguments)
            return found[0] if found else (meanwhile or worst_case)(node)

        return cast(_Query, bounded)

    return decorate
