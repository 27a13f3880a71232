"""What a team needs to write a pass of its own. See docs/extending.md.

The names in `__all__` stay valid in later releases. Nodes are those of the standard `ast`, and a
`Program` is only for handing to these functions.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from codemods.findings import CannotFix, Finding, Fix, Grade, Promise
from codemods.fixes.names import quoted, spell_import
from codemods.operations import Delete, EditArguments, Insert, Operation, RenameKeyword, Replace, Wrap
from codemods.queries import (
    Program,
    SourceFile,
    argument,
    calls_of,
    code_of,
    keywords_named,
    method_calls,
    name_of,
    origins_of,
    parent,
    receiver,
    statement_of,
    uses_of,
)

__all__ = [
    "CannotFix",
    "Delete",
    "EditArguments",
    "Finding",
    "Fix",
    "Grade",
    "Insert",
    "Operation",
    "Pass",
    "Program",
    "RenameKeyword",
    "Replace",
    "Wrap",
    "argument",
    "calls_of",
    "code_of",
    "keywords_named",
    "method_calls",
    "name_of",
    "origins_of",
    "parent",
    "quoted",
    "receiver",
    "spell_import",
    "statement_of",
    "uses_of",
]


@dataclass(frozen=True)
class Pass:
    """One kind of fault: where to look for it, and how to report and repair it."""

    name: str
    subjects: Callable[[Program], Iterable[Any]]
    """What to look at. Each is inspected alone, so a crash on one loses no other."""
    inspect: Callable[[Program, Any], Iterable[Finding]]
    tidy: Callable[[Program, SourceFile], list[Operation]] | None = None
    """Clears away what a fix has left dead in a file, as part of that fix."""
    errors: tuple[str, ...] = ()
    """Regular expressions for the messages that the fault causes, by which `codemod explain` finds it."""
    runs_once: bool = False
    """Its fixes, one to a file, are made in the first round and not looked at again."""
    is_local: bool = False
    """It needs no code that never runs with its subject, so independent programs can be inspected apart."""
    promises: tuple[Promise, ...] = ()
    """What each of its fixes promises `verify`."""
    doc: str = ""
    """A summary line, then the sections Symptom, Cause, Example, Withheld and Reference."""
