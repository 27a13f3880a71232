"""Makes the fixes of one session in memory, and tries those that are only reported."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from codemods.analysis.program import Program
from codemods.api import Pass
from codemods.engine.batching import batches, paths_of
from codemods.engine.plan import Applied, Decide, Edits
from codemods.engine.relocation import Relocator
from codemods.engine.session import Session
from codemods.findings import CannotFix, Finding, Grade

_MOST_ROUNDS = 5


class Repair:
    """A program, and the fixes that have been made in it so far."""

    def __init__(self, session: Session, review: bool, decide: Decide | None = None) -> None:
        self._session = session
        self._review = review
        self._decide = decide
        self._relocator = Relocator(session.project.snapshot.contents)
        self._declined: set[object] = set()
        self._spent: set[str] = set()
        """The passes that run only once, and have."""
        self.program = session.original
        self.applied: list[Applied] = []
        self.passed_over: list[Finding] = []
        """What those passes have left."""

    def run_in_rounds(self, steps: Sequence[Pass | Callable[[], None]]) -> None:
        """Takes the steps in turn, round after round, until they change nothing."""
        for _ in range(_MOST_ROUNDS):
            start = self.program
            for step in steps:
                if not isinstance(step, Pass):
                    step()
                elif step.name not in self._spent:
                    self._run(step)
            if self.program is start:
                break

    def adopt(self, edits: Mapping[Path, bytes], applied: Sequence[Applied]) -> None:
        """Takes in fixes that were made and checked elsewhere."""
        self.applied += applied
        if edits:
            self._move_to(self.program.with_edits(edits))

    def _move_to(self, edited: Program) -> None:
        if self.program is not self._session.original:
            self.program.discard(self._session.original, edited)
        self.program = edited

    def _run(self, rule: Pass) -> None:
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
        if rule.runs_once:
            self._spent.add(rule.name)
            self.passed_over += map(without_trees, findings)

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
            self.applied += [Applied(without_trees(self._located(f)), paths_of(f)) for f in batch]
            self._move_to(edited)
            return batch
        return []


def without_trees(finding: Finding) -> Finding:
    """The finding as plain data, without its operations, whose trees may be discarded."""
    fix = finding.fix and replace(finding.fix, operations=(), sequel=None)
    return replace(finding, fix=fix, related=tuple(map(without_trees, finding.related)))


def _bisected(batch: list[Finding]) -> list[list[Finding]]:
    middle = len(batch) // 2
    return [batch[:middle], batch[middle:]] if middle else []


def tried(session: Session, program: Program, rule: Pass) -> Iterator[Finding]:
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
