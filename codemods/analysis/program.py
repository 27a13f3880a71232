"""One snapshot of a project, with the analyses that span its files."""

import ast
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from codemods.analysis.budget import Budget
from codemods.analysis.calls import Calls, reads_named
from codemods.analysis.classes import Classes
from codemods.analysis.definitions import may_be_module
from codemods.analysis.index import Index
from codemods.analysis.memory import Memory, remembered
from codemods.analysis.modules import External, Modules
from codemods.analysis.syntax import position
from codemods.analysis.unseen.routes import Routes
from codemods.analysis.values import Values
from codemods.settings import Settings
from codemods.source.snapshot import Snapshot

_FEW_FILES = 20
_BUILTIN_METHODS = frozenset({*dir(str), *dir(dict), *dir(list), "add"})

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
    model_methods: Collection[str]
    """Methods of their other objects, which are the libraries' own unless the project defines them."""
    bystanders: Collection[str]
    """Further libraries that only record, display or load what they are given."""

    topics: Collection[str]
    """Words of which a file has one if it deals with what the passes look at."""

    def is_plain_method(self, name: object) -> bool:
        return name in _BUILTIN_METHODS or name in self.plain_methods

    def is_common_method(self, name: object) -> bool:
        return self.is_plain_method(name) or name in self.model_methods


class Program:
    # No __dict__, so that `cached` refuses it: that would hide which facts an answer rests on.
    __slots__ = (
        "_screen",
        "budget",
        "calls",
        "classes",
        "index",
        "instances",
        "libraries",
        "memory",
        "modules",
        "settings",
        "snapshot",
        "unseen",
        "values",
    )

    def __init__(
        self,
        snapshot: Snapshot,
        settings: Settings,
        libraries: Libraries,
        memory: Memory | None = None,
        *,
        is_screening: bool = False,
    ) -> None:
        self.snapshot = snapshot
        self.settings = settings
        self.libraries = libraries
        self.memory = memory or Memory(snapshot.facts)
        self.budget = Budget(snapshot, is_screening=is_screening)
        self.modules = Modules(snapshot, libraries.names, self.memory)
        self.index = Index(snapshot, self.modules, self.budget, libraries.topics)
        self.values = Values(self)
        self.instances = Values(self, tell_apart=True)
        self.classes = Classes(self)
        self.calls = Calls(self)
        self.unseen = Routes(self)
        self._screen: Program | None = None

    @property
    def screen(self) -> "Program":
        """The same code under tight limits, if it is large. It tells where to look, and supports no edit."""
        if self._screen is None and self.budget.calls_for_screening:
            self._screen = Program(self.snapshot, self.settings, self.libraries, is_screening=True)
        return self._screen or self

    def with_edits(self, edits: Mapping[Path, bytes]) -> "Program":
        return self._on(self.snapshot.facts_changed_by(edits), self.snapshot.with_edits(edits))

    def _on(self, changed: int | None, snapshot: Snapshot) -> "Program":
        memory = None if changed is None else self.memory.without(changed)
        edited = Program(
            snapshot, self.settings, self.libraries, memory, is_screening=self.budget.is_screening
        )
        edited._screen = self._screen and self._screen._on(changed, snapshot)
        return edited

    def discard(self, *kept: "Program") -> None:
        """Frees what the others do not share. Neither it nor its own nodes can be used afterwards."""
        for program in (self, self._screen or self):
            program.memory.answers.clear()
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
