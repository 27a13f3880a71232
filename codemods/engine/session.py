"""Runs one pass on a snapshot, and tries fixes on it in memory."""

import ast
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from codemods.analysis.memory import remembered
from codemods.analysis.program import Program
from codemods.api import Pass
from codemods.engine.batching import operations_of, paths_of
from codemods.engine.editing import edit, played_out
from codemods.engine.focus import focused, paths_in
from codemods.engine.inspecting import inspect_all
from codemods.engine.suppression import is_ignored, is_skipped
from codemods.findings import CannotFix, Finding, Grade, Location, display_path, place
from codemods.fixes.orphans import clear_orphans
from codemods.fixes.residue import clear_residue
from codemods.operations import Move, Operation
from codemods.settings import Settings
from codemods.source.decoding import SourceError
from codemods.source.discovery import Project
from codemods.training.libraries import TORCH_MODELS

_MOST_TIDY_ROUNDS = 8


class Session:
    """One run of the selected passes on a project, with the errors that it meets."""

    def __init__(
        self,
        project: Project,
        settings: Settings,
        known: Iterable[Pass],
        on_progress: Callable[[str], None] = lambda _pass: None,
        program: Program | None = None,
    ) -> None:
        """`program` is that of the project and settings, if it is at hand with what it has worked out."""
        self.project = project
        self.settings = settings
        self.passes = [rule for rule in known if rule.name in settings.passes]
        self.on_progress = on_progress
        self.original = program or Program(project.snapshot, settings, TORCH_MODELS)
        self.is_warm = program is not None
        """Then to divide the project would lose what has been worked out."""
        self.errors: dict[str, None] = {}
        """Internal errors, in order and without repeats."""
        self.skipped: dict[Path, str] = {}
        """The files that a pass could not read, with the cause."""
        self.subject_files: dict[tuple[str, Path], set[Path]] = defaultdict(set)
        """For a pass and a file, the files of the subjects that have given findings there."""

    def findings(self, program: Program, rule: Pass, skipped: frozenset[Path] = frozenset()) -> list[Finding]:
        """The findings of the pass in the selected files, in order and without suppressed ones.

        The subjects that lie wholly in the `skipped` files are not looked at.
        """
        return _findings(program, rule, self, skipped)

    def files_apart(
        self, rule: Pass, findings: Iterable[Finding], wanted: Collection[Finding]
    ) -> frozenset[Path]:
        """The files behind the findings, less those that the wanted ones come from or edit."""

        def behind(some: Iterable[Finding]) -> frozenset[Path]:
            return frozenset(path for f in some for path in self.subject_files[rule.name, f.location.path])

        return behind(findings).difference(behind(wanted), *map(paths_of, wanted))

    def record_failure(self, rule: Pass, subject: Any, error: Exception) -> None:
        """Notes an exception of a pass, as a skipped file or as an internal error."""
        if isinstance(error, SourceError) and subject is not None:
            self.skipped[subject.path] = f"{rule.name}: {error}"
        else:
            self.record_crash(rule, subject, error)

    def record_crash(self, rule: Pass, subject: object, error: Exception) -> None:
        where = f" at {place(subject)}" if isinstance(subject, ast.AST) else ""
        self.errors[f"{rule.name} failed{where}: {type(error).__name__}: {error}"] = None

    def attempt(
        self,
        program: Program,
        rule: Pass,
        batch: Sequence[Finding],
        among: Sequence[Finding],
        skipped: frozenset[Path],
    ) -> Program:
        """The program with the fixes made and checked. Raises CannotFix if any of them is not sound.

        `among` has the pass's findings in the program. The check needs none from the `skipped` files.
        """
        edited = self.with_fixes(program, rule, batch)
        if not rule.runs_once:
            expected = _identities(among) - _identities(batch)
            remaining = _identities(self.findings(edited, rule, skipped))
            if any(remaining[identity] > expected[identity] for identity in _identities(batch)):
                raise CannotFix("the edit was dropped because it did not remove the fault")
        return edited

    def with_fixes(self, program: Program, rule: Pass, batch: Sequence[Finding]) -> Program:
        """As `attempt`, without running the pass again to see the faults gone."""
        try:
            edited = edit(program, [operation for finding in batch for operation in operations_of(finding)])
            paths = sorted({path for finding in batch for path in paths_of(finding)})
            # A team's own query gives the same text here as on its own.
            for _ in range(0 if rule.runs_once else _MOST_TIDY_ROUNDS):
                operations = [op for path in paths for op in _tidying(rule, program, edited, path)]
                if not operations:
                    break
                untidy, edited = edited, edit(edited, operations)
                untidy.discard(program, edited)
        except CannotFix:
            raise
        except Exception as error:
            if len(batch) == 1:
                self.record_crash(rule, operations_of(batch[0])[0].node, error)
            raise CannotFix("an internal error stopped the edit") from error
        return edited


def _tidying(rule: Pass, program: Program, edited: Program, path: Path) -> list[Operation]:
    before, file = program.snapshot.file(path), edited.snapshot.file(path)
    if before is None or file is None:
        return []
    own = rule.tidy(edited, file) if rule.tidy else []
    return own or clear_residue(before, file) or clear_orphans(edited, before, file)


def _identities(findings: Iterable[Finding]) -> Counter[tuple[Path, str, str]]:
    return Counter((f.location.path, f.location.source_line.strip(), f.message) for f in findings)


@remembered
def _findings(program: Program, rule: Pass, session: Session, skipped: frozenset[Path]) -> list[Finding]:
    session.on_progress(rule.name)
    found: dict[object, Finding] = {}
    narrowed = focused(rule, lambda _program, path: path not in skipped) if skipped else rule
    for subject, finding in inspect_all(program, narrowed, partial(session.record_failure, rule)):
        if _is_wanted(program, session.project, finding):
            session.subject_files[rule.name, finding.location.path] |= paths_in(subject)
            try:
                finding = played_out(program, finding)
            except Exception as error:
                session.record_crash(rule, operations_of(finding)[0].node, error)
                finding = finding.withheld("an internal error stopped the edit")
            found.setdefault(
                (finding.location, tuple(operations_of(finding))),
                _graded(_within_bounds(program, session.project, finding)),
            )
    return sorted(found.values(), key=lambda finding: finding.location)


def _is_suppressed(program: Program, finding: Finding) -> bool:
    file = program.snapshot.file(finding.location.path)
    return file is None or is_skipped(file) or is_ignored(file, finding.location.line, finding.pass_name)


def _is_wanted(program: Program, project: Project, finding: Finding) -> bool:
    is_selected = any(project.reports_on(site.location.path) for site in (finding, *finding.related))
    return is_selected and not _is_suppressed(program, finding)


def _within_bounds(program: Program, project: Project, finding: Finding) -> Finding:
    """The finding, without its fix if that would edit suppressed code or a file that is not writable."""
    for site in finding.related if finding.fix else ():
        if _is_suppressed(program, site):
            return finding.withheld(
                f"the fix also has to change {site.location.label}, which a comment suppresses"
            )
    for path in sorted(paths_of(finding)):
        file = program.snapshot.file(path)
        if path not in project.writable:
            return finding.withheld(
                f"the fix has to change {display_path(path)}, which is excluded or outside the given paths"
            )
        if file and is_skipped(file):
            return finding.withheld(f"the fix has to change {display_path(path)}, which is marked skip-file")
    return finding


def _graded(finding: Finding) -> Finding:
    """The finding, graded `review` if it moves code between notebook cells, which may run in any order."""
    moves = (operation for operation in operations_of(finding) if isinstance(operation, Move))
    if finding.fix and any(Location.of(move.node).cell != Location.of(move.anchor).cell for move in moves):
        notes = [*finding.fix.notes, "This moves code to another cell; run the notebook again from the top."]
        return replace(finding, fix=replace(finding.fix, grade=Grade.REVIEW, notes=notes))
    return finding


def as_reported(program: Program, project: Project, finding: Finding) -> list[Finding]:
    """The finding, and if it has no fix, each of its other sites too."""
    sites = [finding, *(site.withheld(finding.reason) for site in finding.related if finding.reason)]
    return [
        site for site in sites if project.reports_on(site.location.path) and not _is_suppressed(program, site)
    ]
