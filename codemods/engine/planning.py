"""Checks a project, or plans its repair in memory."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, field, replace
from pathlib import Path

from codemods.analysis.program import Program
from codemods.api import Pass
from codemods.engine.batching import batches, paths_of
from codemods.engine.journal import FileChange
from codemods.engine.readability import unusable_files
from codemods.engine.relocation import Relocator
from codemods.engine.session import Session, as_reported
from codemods.findings import CannotFix, Finding, Grade, Notice
from codemods.passes import BREAKS
from codemods.source.discovery import Project
from codemods.targets.choosing import Targets
from codemods.training.libraries import TORCH_MODELS

_MOST_ROUNDS = 5

Edits = Mapping[Path, tuple[bytes, bytes]]
"""The code of each file that a fix changes, before and after it."""
Decide = Callable[[Finding, Edits], bool]


@dataclass(frozen=True)
class Applied:
    """A finding whose fix is in the plan, with the files that it changes."""

    finding: Finding
    paths: frozenset[Path]


@dataclass
class Plan:
    """The outcome of a check or a repair, before anything is written."""

    project: Project
    remaining: list[Finding] = field(default_factory=list)
    """Located in the files as they will be."""
    applied: list[Applied] = field(default_factory=list)
    """Located in the files as they are."""
    contents: dict[Path, bytes] = field(default_factory=dict)
    """The new code of the files that change."""
    skipped: dict[Path, str] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)
    targets: Targets = field(default_factory=Targets)
    hidden: int = 0
    """How many more findings the newest releases would give."""
    unparsed: int = 0
    """How many selected files may have a syntax error that nothing has looked for."""
    baselined: list[Finding] = field(default_factory=list)
    """The findings that a baseline has taken out of `remaining`."""
    stale: int = 0
    """How many entries of the baseline were looked for and not found."""
    notices: list[Notice] = field(default_factory=list)

    def remaining_before_writing(self) -> list[Finding]:
        """The remaining findings, located in the files as they are."""
        relocator = Relocator(self.project.snapshot.contents)
        return [relocator.in_original(f, self.contents.get(f.location.path)) for f in self.remaining]

    def change_of(self, path: Path) -> FileChange:
        """The file's stored bytes before and after, which for a notebook are more than its code."""
        before, after = (self.project.stored(path, code) for code in (None, self.contents.get(path)))
        return FileChange(path, before, after)

    def withdraw(self, paths: Set[Path]) -> None:
        """Moves the fixes in these files back to `remaining`, since they were not written."""
        self.remaining += [applied.finding for applied in self.applied if applied.paths & paths]
        self.applied = [applied for applied in self.applied if not applied.paths & paths]
        self.contents = {path: data for path, data in self.contents.items() if path not in paths}


def check(session: Session) -> Plan:
    """Every finding in the files as they are. Each fix is tried, so that none is promised in vain."""
    program = session.original
    findings = [finding for rule in session.passes for finding in _tried(session, program, rule)]
    return _finish(Plan(session.project), session, program, findings)


def diagnose(session: Session) -> list[Finding]:
    """As `check`, but quicker: the fixes are not tried."""
    program = session.original
    findings = (finding for rule in session.passes for finding in session.findings(program, rule))
    return _reported(session, program, findings)


def edits_of(session: Session, finding: Finding, *, is_tried: bool = False) -> Edits:
    """What one fix would change on its own. Raises CannotFix if it is unsound.

    A fix from `check` is tried already; to run its pass again for each would take quadratic time.
    """
    rule = next(rule for rule in session.passes if rule.name == finding.pass_name)
    program = session.original
    if is_tried:
        edited = session.with_fixes(program, rule, [finding])
    else:
        edited = _attempt_alone(session, program, rule, [finding])
    edits = _difference(program, edited, finding)
    edited.discard(program)
    return edits


def _attempt_alone(session: Session, program: Program, rule: Pass, batch: list[Finding]) -> Program:
    findings = session.findings(program, rule)
    return session.attempt(program, rule, batch, findings, session.files_apart(rule, findings, batch))


def _difference(program: Program, edited: Program, finding: Finding) -> Edits:
    old, new = program.snapshot.contents, edited.snapshot.contents
    return {path: (old[path], new[path]) for path in sorted(paths_of(finding)) if old[path] != new[path]}


def plan_repair(session: Session, *, review: bool, decide: Decide | None = None) -> Plan:
    """Makes the fixes in memory, round after round, until none is left.

    With `decide`, each fix is offered alone, on top of those that were taken before it.
    """
    repair = _Repair(session, review, decide)
    passes = list(session.passes)
    for _ in range(_MOST_ROUNDS):
        start = repair.program
        for rule in passes:
            repair.run(rule)
        passes = [rule for rule in passes if not rule.runs_once]
        if repair.program is start:
            break
    program, plan, original = repair.program, repair.plan, session.project.snapshot.contents
    plan.contents = {path: data for path, data in program.snapshot.edited.items() if data != original[path]}
    findings = [finding for rule in passes for finding in _tried(session, program, rule)]
    return _finish(plan, session, program, findings + repair.passed_over)


class _Repair:
    def __init__(self, session: Session, review: bool, decide: Decide | None) -> None:
        self._session = session
        self._review = review
        self._decide = decide
        self._relocator = Relocator(session.project.snapshot.contents)
        self._declined: set[object] = set()
        self.program = session.original
        self.plan = Plan(session.project)
        self.passed_over: list[Finding] = []
        """What the passes that run only once have left."""

    def run(self, rule: Pass) -> None:
        session = self._session
        findings = session.findings(self.program, rule)
        # To plan a fix that is not made is slow, so such findings wait for the next round.
        skipped = session.files_apart(rule, findings, self._pending(findings))
        # Every turn makes a fix, so a pass that finds new faults in its own output cannot run for ever.
        for _ in self._pending(findings):
            batch = self._make_one_batch(rule, findings, skipped)
            if not batch:
                break
            if rule.runs_once:
                findings = [finding for finding in findings if finding not in batch]
            else:
                findings = session.findings(self.program, rule, skipped)
        self.passed_over += map(_without_trees, findings if rule.runs_once else ())

    def _pending(self, findings: list[Finding]) -> list[Finding]:
        wanted = (f for f in findings if f.fix and (self._review or f.fix.grade is Grade.CERTAIN))
        return [f for f in wanted if not self._declined or self._identity(f) not in self._declined]

    def _located(self, finding: Finding) -> Finding:
        return self._relocator.in_original(finding, self.program.snapshot.contents[finding.location.path])

    def _identity(self, finding: Finding) -> object:
        location = self._located(finding).location
        return finding.pass_name, location.path, location.line, location.source_line.strip(), finding.message

    def _make_one_batch(self, rule: Pass, findings: list[Finding], skipped: frozenset[Path]) -> list[Finding]:
        """Makes the first batch that passes the checks, and returns it. A failing batch is bisected."""
        wanted = self._pending(findings)
        pending = [[finding] for finding in wanted] if self._decide else batches(wanted)
        for batch in pending:
            try:
                edited = self._session.attempt(self.program, rule, batch, findings, skipped)
            except CannotFix:
                pending += _bisected(batch)
                continue
            first, decide = batch[0], self._decide
            if decide and not decide(self._located(first), _difference(self.program, edited, first)):
                self._declined.add(self._identity(first))
                continue
            self.plan.applied += [Applied(_without_trees(self._located(f)), paths_of(f)) for f in batch]
            if self.program is not self._session.original:
                self.program.discard(self._session.original, edited)
            self.program = edited
            return batch
        return []


def _without_trees(finding: Finding) -> Finding:
    """The finding without its operations, whose trees may be discarded."""
    return replace(finding, fix=finding.fix and replace(finding.fix, operations=()))


def _bisected(batch: list[Finding]) -> list[list[Finding]]:
    middle = len(batch) // 2
    return [batch[:middle], batch[middle:]] if middle else []


def _tried(session: Session, program: Program, rule: Pass) -> Iterator[Finding]:
    """The findings of the pass, without the fixes that fail when they are tried."""
    findings = session.findings(program, rule)
    yield from (finding for finding in findings if not finding.fix)
    pending = batches(finding for finding in findings if finding.fix)
    for batch in pending:
        try:
            _attempt_alone(session, program, rule, batch).discard(program)
            yield from batch
        except CannotFix as refusal:
            pending += _bisected(batch)
            if len(batch) == 1:
                yield batch[0].withheld(str(refusal))


def _reported(session: Session, program: Program, findings: Iterable[Finding]) -> list[Finding]:
    sites = [site for finding in findings for site in as_reported(program, session.project, finding)]
    by_place = {(finding.location, finding.pass_name): finding for finding in reversed(sites)}
    return [by_place[key] for key in sorted(by_place)]


def _renumbered(plan: Plan, finding: Finding) -> Finding:
    """The finding with the number that its cell has once the cells that fixes leave empty are gone."""
    path, cell = finding.location.path, finding.location.cell
    if cell is None or path not in plan.contents:
        return finding
    gone = sum(number < cell for number in plan.project.notebooks[path].emptied_by(plan.contents[path]))
    return replace(finding, location=replace(finding.location, cell=cell - gone))


def _finish(plan: Plan, session: Session, program: Program, findings: list[Finding]) -> Plan:
    project = plan.project
    plan.remaining = [_renumbered(plan, finding) for finding in _reported(session, program, findings)]
    plan.applied.sort(key=lambda applied: applied.finding.location)
    unusable, plan.unparsed = unusable_files(project, session.settings)
    plan.skipped = dict(sorted((project.unreadable | unusable | session.skipped).items()))
    plan.errors, plan.targets = list(session.errors), session.settings.targets
    if plan.targets.is_capped and not session.settings.upgrade:
        plan.hidden = _hidden_by_old_releases(plan, session, program)
    return plan


def _hidden_by_old_releases(plan: Plan, session: Session, program: Program) -> int:
    settings = session.settings.upgraded()
    rules = [rule for rule in session.passes if rule.name in BREAKS]
    today = Session(
        session.project, settings, rules, program=Program(program.snapshot, settings, TORCH_MODELS)
    )
    shown = {(finding.location, finding.pass_name) for finding in plan.remaining}
    return sum((finding.location, finding.pass_name) not in shown for finding in diagnose(today))
