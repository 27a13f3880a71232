"""One snapshot of a project, with the analyses that span its files."""

import ast
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from codemods.analysis.local.definitions import may_be_module
from codemods.analysis.local.syntax import position
from codemods.analysis.memory import Memory, remembered
from codemods.analysis.project.calls import Calls, View
from codemods.analysis.project.classes import Classes
from codemods.analysis.project.context import Libraries, Project, UnseenQueries
from codemods.analysis.project.records import Forwarded
from codemods.analysis.project.references import reads_named
from codemods.analysis.values.origins import Values
from codemods.settings import Settings
from codemods.source.file import file_of
from codemods.source.snapshot import Snapshot
from codemods.targets.releases import Target


@dataclass(frozen=True)
class Models:
    """What the layers above tell a program about code that it cannot read."""

    libraries: Libraries
    forwarded: Callable[["Program", ast.Call], Forwarded]
    unseen: Callable[["Program"], UnseenQueries]


class Program(Project):
    """A snapshot with its analyses: `classes`, `calls`, `values` and `unseen`.

    `instances` is as `values`, but tells apart the objects that several calls of one factory make.
    """

    __slots__ = ("_models", "_screen", "calls", "classes", "instances", "unseen", "values")

    def __init__(
        self,
        snapshot: Snapshot,
        settings: Settings,
        models: Models,
        memory: Memory | None = None,
        *,
        is_screening: bool = False,
        view: View | None = None,
    ) -> None:
        super().__init__(snapshot, settings, models.libraries, memory, is_screening)
        self.classes = Classes(self)
        self.calls: Calls = Calls(self, self.classes, view)
        self.values: Values = Values(self, self.classes, self.calls)
        self.instances = Values(self, self.classes, self.calls, tell_apart=True)
        self.unseen = models.unseen(self)
        self._models = models
        self._screen: Program | None = None

    @property
    def screen(self) -> "Program":
        """The same program under tight limits if it is large, and else itself. It supports no edit."""
        if self._screen is None and self.budget.needs_screening:
            self._screen = Program(self.snapshot, self.settings, self._models, is_screening=True)
        return self._screen or self

    def as_run_by(self, script: Path, left_out: Collection[ast.Call] = ()) -> "Program":
        """The program without these calls, and without those in files that never run with the script.

        A factory that several callers share then serves one alone. It supports no edit to shared code.
        """
        view = View(script, frozenset(left_out))
        return Program(
            self.snapshot, self.settings, self._models, is_screening=self.budget.is_screening, view=view
        )

    def with_edits(self, edits: Mapping[Path, bytes]) -> "Program":
        """The program with new contents for these files. It keeps the answers that still hold."""
        return self._on(self.snapshot.facts_changed_by(edits), self.snapshot.with_edits(edits))

    def _on(self, changed: int | None, snapshot: Snapshot) -> "Program":
        memory = None if changed is None else self.memory.without(changed)
        edited = Program(snapshot, self.settings, self._models, memory, is_screening=self.budget.is_screening)
        edited._screen = self._screen and self._screen._on(changed, snapshot)
        return edited

    def discard(self, *kept: "Program") -> None:
        """Frees the trees and answers that the kept programs do not share. It cannot be used afterwards."""
        for program in (self, self._screen or self):
            program.memory.answers.clear()
        self.snapshot.discard(other.snapshot for other in kept)

    @remembered
    def forwarded(self, call: ast.Call) -> Forwarded:
        """The arguments that a library call returns unchanged, as `model.to(device)` returns `model`."""
        return self._models.forwarded(self, call)

    def target(self, library: str, at: ast.AST) -> Target:
        """The releases of a library that the code at the node has to work with."""
        return self.settings.targets.of(library, file_of(at).path)

    def reads_of(self, names: Collection[str], words: Collection[str]) -> list[ast.expr]:
        """Every read of one of these dotted names, in the files that contain one of the words."""
        endings = {name.rpartition(".")[2] for name in names}
        found: list[ast.expr] = []
        paths = self.snapshot.mentioning(*words)
        naming = {ending: set(self.snapshot.naming(ending)) for ending in endings} if paths else {}
        for path in paths:
            present = [ending for ending in endings if path in naming[ending]]
            present = [e for e in present if e in self.libraries.bare_names or self.modules.may_take(path, e)]
            if present and (file := self.snapshot.file(path)):
                reads = (node for ending in present for node in reads_named(file, ending))
                reads = (
                    node for node in reads if not isinstance(node, ast.Attribute) or may_be_module(node.value)
                )
                found += [node for node in reads if self.values.external_name(node) in names]
        return sorted(set(found), key=position)
