"""Makes a `Change` of a planned repair, or of the working tree and a git revision."""

import os
import subprocess
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from codemods.engine.outcome import diagnose
from codemods.engine.plan import Edits, Plan
from codemods.engine.planning import plan_repair
from codemods.engine.session import Session
from codemods.findings import Finding, Promise
from codemods.passes import PASSES
from codemods.source.decoding import SourceError
from codemods.source.notebook import Notebook, is_notebook
from codemods.source.snapshot import Snapshot
from codemods.training.trainer.removals import CHANGES
from codemods.verify.changes import CODE, Change, Claim
from codemods.verify.reach import Reach, lists_requirements
from codemods.verify.runner import VerifyError, Version

# A revision's small files, such as configuration, are restored with its code; large ones are data.
_LARGEST_RESTORED = 1_000_000


def planned_change(plan: Plan) -> Change:
    root, current, changed = (
        plan.project.snapshot.root,
        plan.project.snapshot.contents,
        frozenset(plan.contents),
    )
    before, after = (
        _original(root, current, changed),
        Version(root, {**current, **plan.contents}, changed),
    )
    return Change(before, after, _claims(plan))


def _original(root: Path, sources: Mapping[Path, bytes | None], changed: frozenset[Path]) -> Version:
    repairable = [change for change in CHANGES if change.new or change.loss is not None]
    keywords = {
        name: {change.old: change.new for change in repairable if f"transformers.{name}" in change.owner}
        for name in ("Trainer", "TrainingArguments")
    }
    return Version(root, sources, changed, is_original=True, removed_keywords=keywords)


def _claims(plan: Plan) -> tuple[Claim, ...]:
    return tuple(Claim(a.paths, promises_of(a.finding), a.finding.pass_name) for a in plan.applied)


def promises_of(finding: Finding) -> frozenset[Promise]:
    """Those of its fix and of its pass."""
    common = (promise for rule in PASSES if rule.name == finding.pass_name for promise in rule.promises)
    return frozenset([*common, *(finding.fix.promises if finding.fix else ())])


def reached_part(plan: Plan, session: Session, reach: Reach) -> tuple[Plan, list[tuple[Finding, str]]]:
    """The plan with only the fixes that its run has reached, and the other findings, each with the reason."""
    if reach.is_complete:
        return plan, []
    reasons = {_identity(applied.finding): "" for applied in plan.applied}

    def is_reached(finding: Finding, edits: Edits) -> bool:
        key = _identity(finding)
        if key not in reasons or not plan.contents.keys() >= edits.keys():
            return False
        if not all(map(lists_requirements, edits)):  # those are planned anew, for the code that is written
            has_run = reach.has_fix(finding.location, edits)
            reasons[key] = reach.lacks(promises_of(finding)) if has_run else "its code did not run"
        return not reasons[key]

    part = plan_repair(session, review=True, decide=is_reached)
    kept = Counter(_identity(applied.finding) for applied in part.applied)
    lost = Counter(_identity(applied.finding) for applied in plan.applied) - kept
    findings = {_identity(applied.finding): applied.finding for applied in plan.applied}
    left_out = [(findings[key], reasons[key] or "it depends on one that is left out") for key in lost]
    return (part, left_out) if lost else (plan, [])


def _identity(finding: Finding) -> object:
    return finding.pass_name, finding.location.label, finding.message, finding.fix and finding.fix.grade


def change_since(revision: str, session: Session) -> Change:
    """The working tree has to keep the claims that the repairs of the revision's own faults would make."""
    project = session.project
    root, current = project.snapshot.root, project.snapshot.contents
    commit = (
        _git(root, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}").decode().strip()
    )
    listing = _git(root, "diff", "--name-status", "--no-renames", "--relative", "-z", commit, "--").split(
        b"\0"
    )
    earlier: dict[Path, bytes | None] = {}
    for status, name in zip(listing[::2], map(os.fsdecode, listing[1::2]), strict=False):
        entry = _git(root, "ls-tree", "--long", commit, "--", f":(literal){name}").split()
        is_code = name.endswith(CODE)
        if status == b"A":
            earlier.update({root / name: None} if is_code else {})
        elif entry[0].startswith(b"100") and (is_code or int(entry[3]) <= _LARGEST_RESTORED):
            data = _git(root, "cat-file", "blob", entry[2].decode())
            earlier[root / name] = _notebook_code(name, data) if is_notebook(root / name) else data
    changed = frozenset(path for path in earlier if path.suffix in CODE)
    before = _original(root, {**current, **earlier}, changed)
    old_code = {
        path: data
        for path, data in before.sources.items()
        if data is not None and (path in current or path in changed)
    }
    old = replace(
        project,
        snapshot=Snapshot(root, old_code, project.snapshot.surroundings),
        selected=changed & old_code.keys(),
        writable=frozenset(old_code),
    )
    claims = _claims(plan_repair(Session(old, session.settings, session.passes), review=True))
    now = Session(replace(project, selected=changed & current.keys()), session.settings, session.passes)
    left = {(finding.pass_name, finding.location.path) for finding in diagnose(now)} if claims else set()
    return Change(before, Version(root, current, changed), tuple(_by_hand(claim, left) for claim in claims))


def _by_hand(claim: Claim, left: set[tuple[str, Path]]) -> Claim:
    """What is left of a claim for a rewrite that is not ours, given the findings that it still has."""
    # These two describe our own conversion, which a rewrite by hand need not follow.
    promises = claim.promises - {Promise.FLOAT32, Promise.MIXED_PRECISION}
    if any((claim.pass_name, path) in left for path in claim.paths):
        return Claim(claim.paths, promises - {Promise.TRAINING})
    return claim._replace(promises=promises)


def _notebook_code(name: str, data: bytes) -> bytes:
    try:
        return Notebook(data).code
    except SourceError as error:
        raise VerifyError(f"--against: {name} cannot be read in that revision: {error}") from None


def _git(folder: Path, *arguments: str) -> bytes:
    try:
        done = subprocess.run(["git", "--no-optional-locks", *arguments], cwd=folder, capture_output=True)
    except OSError as error:
        raise VerifyError(f"--against needs git: {error.strerror}") from None
    if done.returncode:
        raise VerifyError(
            f"--against: git {arguments[0]} failed: {done.stderr.decode(errors='replace').strip()}"
        )
    return done.stdout
