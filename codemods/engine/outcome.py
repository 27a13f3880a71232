"""What one session has found and left, as plain data that can pass between processes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from codemods.analysis.program import Program
from codemods.api import Pass
from codemods.engine.batching import paths_of
from codemods.engine.plan import Edits, Place, one_for_each_place, place_of
from codemods.engine.repairing import edits_of, tried, without_trees
from codemods.engine.session import Session, as_reported
from codemods.findings import CannotFix, Finding
from codemods.passes import BREAKS
from codemods.training.libraries import TORCH_MODELS


@dataclass
class Outcome:
    """The fields are as in `Plan`."""

    remaining: list[Finding] = field(default_factory=list)
    fix_edits: dict[Place, Edits] = field(default_factory=dict)
    hidden: set[Place] = field(default_factory=set)
    skipped: dict[Path, str] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)
    parsed: dict[Path, str | None] = field(default_factory=dict)
    """The files that were parsed, each with the cause if that failed."""
    touched: set[Path] = field(default_factory=set)
    """The files that the remaining fixes would edit."""


def outcome_of(
    session: Session,
    program: Program,
    passes: Sequence[Pass],
    passed_over: Iterable[Finding] = (),
    *,
    with_edits: bool = False,
) -> Outcome:
    """What the passes find in the program. Each fix is tried, so that none is promised in vain."""
    findings = [finding for rule in passes for finding in tried(session, program, rule)]
    outcome = Outcome(touched={path for finding in findings for path in paths_of(finding)})
    for finding in _reported(session, program, [*findings, *passed_over]):
        try:
            if with_edits and finding.fix:
                outcome.fix_edits[place_of(finding)] = edits_of(session, finding, is_tried=True)
        except CannotFix as refusal:
            finding = finding.withheld(str(refusal))
        outcome.remaining.append(without_trees(finding))
    if session.settings.targets.is_capped and not session.settings.upgrade:
        outcome.hidden = set(map(place_of, _with_newest_releases(session, program, passes)))
    outcome.skipped, outcome.errors = session.skipped, list(session.errors)
    outcome.parsed = session.original.snapshot.parsed
    return outcome


def diagnose(session: Session) -> list[Finding]:
    """The findings of the whole session, with fixes that are not yet tried."""
    program = session.original
    findings = (finding for rule in session.passes for finding in session.findings(program, rule))
    return _reported(session, program, findings)


def _reported(session: Session, program: Program, findings: Iterable[Finding]) -> list[Finding]:
    return one_for_each_place(site for f in findings for site in as_reported(program, session.project, f))


def _with_newest_releases(session: Session, program: Program, passes: Sequence[Pass]) -> list[Finding]:
    settings = session.settings.upgraded()
    rules = [rule for rule in passes if rule.name in BREAKS]
    today = Program(program.snapshot, settings, TORCH_MODELS)
    return diagnose(Session(session.project, settings, rules, program=today))
