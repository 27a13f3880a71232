"""Checks a project, or plans its repair in memory."""

from dataclasses import replace
from pathlib import Path

from codemods.engine.outcome import Outcome, outcome_of
from codemods.engine.parts import Parts
from codemods.engine.plan import Decide, Plan, one_for_each_place, place_of
from codemods.engine.readability import unusable_files
from codemods.engine.repairing import Repair
from codemods.engine.session import Session
from codemods.findings import Finding


def check(session: Session, *, with_edits: bool = False) -> Plan:
    """Every finding in the files as they are. `with_edits` asks for the plan's `fix_edits`."""
    parts = Parts(session)
    outcomes = parts.check(with_edits=with_edits)
    outcomes.append(outcome_of(session, session.original, parts.other_passes, with_edits=with_edits))
    return _finish(Plan(session.project), session, outcomes)


def plan_repair(session: Session, *, review: bool, decide: Decide | None = None) -> Plan:
    """Makes the fixes in memory, round after round, until none is left.

    With `decide`, each fix is offered alone, on top of those that were taken before it.
    """
    repair, parts = Repair(session, review, decide), Parts(session, is_wanted=decide is None)
    outcomes = parts.repair(repair, review=review)
    passes = [rule for rule in parts.other_passes if not rule.runs_once]
    outcomes.append(outcome_of(session, repair.program, passes, repair.passed_over))
    plan, original = Plan(session.project), session.project.snapshot.contents
    plan.applied = sorted(repair.applied, key=lambda applied: applied.finding.location)
    plan.contents = {p: data for p, data in repair.program.snapshot.edited.items() if data != original[p]}
    return _finish(plan, session, outcomes)


def _renumbered(plan: Plan, finding: Finding) -> Finding:
    """The finding with the number that its cell has once the cells that fixes leave empty are gone."""
    path, cell = finding.location.path, finding.location.cell
    if cell is None or path not in plan.contents:
        return finding
    gone = sum(number < cell for number in plan.project.notebooks[path].emptied_by(plan.contents[path]))
    return replace(finding, location=replace(finding.location, cell=cell - gone))


def _finish(plan: Plan, session: Session, outcomes: list[Outcome]) -> Plan:
    remaining = one_for_each_place(finding for outcome in outcomes for finding in outcome.remaining)
    plan.remaining = [_renumbered(plan, finding) for finding in remaining]
    plan.hidden = len({place for each in outcomes for place in each.hidden} - set(map(place_of, remaining)))
    parsed: dict[Path, str | None] = {}
    for outcome in outcomes:
        plan.fix_edits = outcome.fix_edits | plan.fix_edits
        parsed |= outcome.parsed
        session.skipped.update(outcome.skipped)
        session.errors.update(dict.fromkeys(outcome.errors))
    unusable, plan.unparsed = unusable_files(plan.project, session.settings, parsed)
    plan.skipped = dict(sorted((plan.project.unreadable | unusable | session.skipped).items()))
    plan.errors, plan.targets = list(session.errors), session.settings.targets
    return plan
