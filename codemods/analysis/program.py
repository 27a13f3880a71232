"""One snapshot of a project, with the analyses that span its files."""

import ast
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from codemods.analysis.budget import Budget
from codemods.analysis.calls import Calls, reads_named
from codemods.analysis.classes import Classes
from codemods.analysis.definitions import may_be_module
from codemods.analysis.memory import Memory, remembered
from codemods.analysis.modules import External, Modules
from codemods.analysis.syntax import position
from codemods.analysis.values import Values
from codemods.settings import Settings
from codemods.source.snapshot import Snapshot

_FEW_FILES = 20

Forwarded = ast.expr | list[ast.expr] | None
"""The argument that a call returns, or the arguments that it returns as a tuple."""


@dataclass(frozen=True)
class Libraries:
    """What the analysis needs to be told about code that it cannot see."""

    names: Collection[str]
    forwarded: Callable[["Program", ast.Call], Forwarded]
    unwrapping_attributes: Collection[str]
    """Attributes that give back what a forwarding call wrapped."""
    plain_methods: Collection[str]
    """Methods of the libraries' commonest values, which only compute."""


class Program:
    # No __dict__, so that `cached` refuses it: that would hide which facts an answer rests on.
    __slots__ = (
        "budget",
        "calls",
        "classes",
        "instances",
        "libraries",
        "memory",
        "modules",
        "settings",
        "snapshot",
        "values",
    )

    def __init__(
        self, snapshot: Snapshot, settings: Settings, libraries: Libraries, memory: Memory | None = None
    ) -> None:
        self.snapshot = snapshot
        self.settings = settings
        self.libraries = libraries
        self.memory = memory or Memory(snapshot.facts)
        self.budget = Budget(snapshot.facts, is_screening=False)
        self.modules = Modules(snapshot, libraries.names, self.memory)
        self.values = Values(self)
        self.instances = Values(self, tell_apart=True)
        self.classes = Classes(self)
        self.calls = Calls(self)

    def with_edits(self, edits: Mapping[Path, bytes]) -> "Program":
        changed = self.snapshot.facts_changed_by(edits)
        memory = None if changed is None else self.memory.without(changed)
        return Program(self.snapshot.with_edits(edits), self.settings, self.libraries, memory)

    def discard(self, *kept: "Program") -> None:
        """Frees what the others do not share. Neither it nor its own nodes can be used afterwards."""
        self.memory.answers.clear()
        self.snapshot.discard(other.snapshot for other in kept)

    @remembered
    def forwarded(self, call: ast.Call) -> Forwarded:
        return self.libraries.forwarded(self, call)

    def callee_name(self, node: object) -> str:
        """The dotted name of the outside function that the node calls, or an empty string."""
        callees = self.values.callees(node) if isinstance(node, ast.Call) else ()
        return callees[0].name if len(callees) == 1 and isinstance(callees[0], External) else ""

    def reads_of(self, names: Collection[str], words: Collection[str]) -> list[ast.expr]:
        """Every read of one of these dotted names, in the files that contain one of the words."""
        endings = {name.rpartition(".")[2] for name in names}
        found: list[ast.expr] = []
        paths = self.snapshot.mentioning(*words)
        # A few files are read more quickly than the index is asked for each name.
        naming = {e: set(self.snapshot.naming(e) if len(paths) > _FEW_FILES else paths) for e in endings}
        for path in paths:
            data = self.snapshot.contents[path]
            present = [e for e in endings if path in naming[e] and e.encode() in data]
            present = [ending for ending in present if self.modules.may_take(path, ending)]
            if present and (file := self.snapshot.file(path)):
                reads = (node for ending in present for node in reads_named(file, ending))
                reads = (
                    node for node in reads if not isinstance(node, ast.Attribute) or may_be_module(node.value)
                )
                found += [node for node in reads if self.values.external_name(node) in names]
        return sorted(set(found), key=position)
