"""Answers that carry their gaps. A pass may claim that something is absent only from a complete one."""

import ast
from dataclasses import dataclass
from enum import Enum
from typing import Generic, NoReturn, TypeVar

from codemods.findings import CannotFix, place

_Item = TypeVar("_Item", covariant=True)


class Cause(Enum):
    """Why an answer may be incomplete. Each value is worded to follow a place."""

    BUDGET = "leads to more code than can be followed"
    UNRESOLVED_CALL = "calls code that cannot be seen"
    ESCAPE = "hands it to code that cannot be followed"
    LOOKUP_BY_NAME = "may fetch it by its name"
    UNREADABLE_FILE = "may use it, and cannot be parsed"
    HOLDER_ESCAPES = "hands the object that holds it to code that cannot be followed"


@dataclass(frozen=True)
class Gap:
    """A place where a search gave up, and why."""

    cause: Cause
    at: ast.AST
    label: str | None = None
    """The place to show, if it is in a file that has no tree."""

    def __str__(self) -> str:
        return f"{self.label or place(self.at)} {self.cause.value}"


@dataclass(frozen=True)
class Answer(Generic[_Item]):
    """What a search found, and where it gave up.

    It is neither iterable nor truthy, so that its gaps cannot be dropped by accident.
    """

    found: tuple[_Item, ...] = ()
    """Enough to show that something exists."""
    gaps: tuple[Gap, ...] = ()

    def all(self, what: str) -> tuple[_Item, ...]:
        """What was found, if there is surely no more. Else raises CannotFix, which names the first gap.

        `what` completes "not all ... can be seen".
        """
        for gap in self.gaps:
            raise CannotFix(f"not all {what} can be seen: {gap}")
        return self.found

    def __bool__(self) -> NoReturn:
        raise TypeError("test an answer's `found` or `gaps`, or call `all()`")
