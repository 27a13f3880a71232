"""Decides which runs a change needs, and makes them."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from codemods.findings import Promise
from codemods.verify.changes import Change
from codemods.verify.divergence import Divergence, first_divergence, likely_cause
from codemods.verify.faults import overflow_fault
from codemods.verify.judgement import Judgement, Verdict, broken, inconclusive
from codemods.verify.loop_faults import KINDS, loop_faults
from codemods.verify.probe.launchers import Command
from codemods.verify.reach import Reach
from codemods.verify.runner import Runner, RunOptions, Tracing, Version
from codemods.verify.trace import Outcome, Trace
from codemods.verify.verdict import judge

_LONGER = 50
"""How many times `steps` a run may take while that is cheap, or to reach a rate change or a resume."""
_NEEDS_A_LAUNCHER = re.compile(
    r"(?i)rank|world_size|master_(addr|port)|process.group|torchrun|distributed|exited with 2"
)
_NOT_LOADED = "the script runs none of the changed files"
_NOT_REACHED = "the run does not reach the changed code; pass the arguments that lead there, or raise --steps"
_STEPS_AFTER_OVERFLOW = 2
_FIRST_ROUNDING = 0.1
_Run = Callable[[str, Version, Tracing], Trace]


@dataclass
class Verification:
    judgement: Judgement
    before: Trace
    after: Trace
    overflow: Trace | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def device(self) -> str | None:
        return self.after.device or self.before.device


def verify(
    runner: Runner,
    command: Command,
    change: Change,
    options: RunOptions,
    on_progress: Callable[[str, Trace], None] = lambda _label, _trace: None,
) -> Verification:
    """Runs both versions, and as many more runs as it takes to judge the rewrite."""

    def run(label: str, version: Version, tracing: Tracing) -> Trace:
        return runner.run(command, version, tracing, options, partial(on_progress, label))

    tracing = Tracing(options.steps, extra_steps=options.steps * (_LONGER - 1))
    before = run("original", change.before, tracing)
    if other := _other_launch(before, command, change, options):
        first_choice, options = options, other
        again = run("original, launched another way", change.before, tracing)
        is_no_better = not again.backwards and again.fails_like(before)
        before, options = (before, first_choice) if is_no_better else (again, options)
    result = _first_runs(run, before, change, tracing)
    result = _extended(run, result, change, options.steps) or result
    if result.judgement.rests_on_numbers:
        _rule_out_noise(run, result, change, options.steps)
    is_equivalent = result.judgement.verdict is Verdict.EQUIVALENT
    reach = Reach(change, result.after)
    if is_equivalent and _is_cut_short(result, change):
        result.judgement = inconclusive(
            f"no scheduler steps in the first {len(result.after.updates)} updates; raise --steps"
        )
    elif result.judgement.verdict.is_good and change.after.changed:
        if not reach.has_any(by_declaration=not is_equivalent):
            result.judgement = inconclusive(_NOT_REACHED if result.after.ran else _NOT_LOADED)
        result.notes += reach.notes()
    if result.judgement.verdict is Verdict.REPAIRED:
        _try_old_rates(run, result, change, options.steps)
    if result.judgement.verdict.is_good and result.after.uses_scaler:
        _try_overflow(run, result, change)
    result.notes += _notes(result, change)
    return result


def _other_launch(before: Trace, command: Command, change: Change, options: RunOptions) -> RunOptions | None:
    """How else to start a script that has failed for want of a launcher, or that needs none."""
    if before.outcome is Outcome.SPAWNS:
        return replace(options, spawns=True)
    if options.nproc or command.processes or before.backwards or before.outcome is not Outcome.ERROR:
        return None
    # `int(os.getenv("RANK"))` names nothing in its error, so the line that failed counts too.
    source = change.before.sources.get(before.site.path) if before.site else None
    line = source.splitlines()[before.site.line - 1 : before.site.line] if source and before.site else []
    return replace(options, nproc=1) if _NEEDS_A_LAUNCHER.search(f"{before.error} {line}") else None


def _first_runs(run: _Run, before: Trace, change: Change, tracing: Tracing) -> Verification:
    """Runs the rewrite, so that each version gets past the point where the other has ended or failed."""
    steps = tracing.steps
    if before.has_failed and before.outcome is not Outcome.ERROR and len(before.updates) < steps:
        return _compare(before, Trace(outcome=Outcome.NOT_RUN), change, steps)
    needed = max(steps, len(before.updates) + (2 if before.outcome is Outcome.ERROR else 0))
    extra_steps = 0 if before.outcome is Outcome.STOPPED else tracing.extra_steps
    after = run("rewrite", change.after, Tracing(needed, extra_steps=extra_steps, watched=change.watched))
    has_ended = after.has_failed or after.outcome is Outcome.FINISHED
    if has_ended and before.outcome is Outcome.STOPPED and steps <= len(before.updates) <= len(after.updates):
        before = run("original, for longer", change.before, _as_far_as(after))
    return _compare(before, after, change, steps)


def _compare(before: Trace, after: Trace, change: Change, steps: int) -> Verification:
    """Judges the runs. A failure after `steps` updates only ends them, unless it tells them apart."""
    notes = []
    # The failure may be the very one that such a repair is about.
    is_claimed = not change.promises_in(after).isdisjoint((Promise.RESUME, Promise.SCHEDULE))
    is_shared = after.has_failed and after.fails_like(before) and not is_claimed and not before.lacks_casts
    for name, trace in (("original", before), ("rewrite", after)):
        is_beyond_us = trace.outcome in (Outcome.UNSUPPORTED, Outcome.OFFLINE) or (
            trace is before and (trace.outcome is Outcome.LACKING or trace.lacks_casts)
        )
        if len(trace.updates) >= steps and (is_shared or is_beyond_us):
            who = "both versions fail" if is_shared else f"the {name} fails"
            why = ", since the stand-in for apex does not cast" if trace.lacks_casts else ""
            if trace is before or not is_shared:  # the rewrite's line number may differ
                notes.append(f"After update {len(trace.updates)}, {who} with {trace.failure}{why}.")
            trace.outcome = Outcome.STOPPED
    return Verification(judge(before, after, change, steps), before, after, notes=list(dict.fromkeys(notes)))


def _extended(run: _Run, result: Verification, change: Change, steps: int) -> Verification | None:
    """Longer runs, if the short ones stopped before what the repair is about."""
    signs = _unseen(result, change)
    if (
        not signs
        or result.after.outcome is not Outcome.STOPPED
        or len(result.after.updates) >= steps * _LONGER
    ):
        return None
    after = run(
        "rewrite, for longer", change.after, Tracing(steps * _LONGER, until=signs, watched=change.watched)
    )
    if len(after.updates) <= len(result.after.updates) or after.outcome is Outcome.TIMED_OUT:
        return None
    has_failed = result.before.outcome is Outcome.ERROR
    before = result.before if has_failed else run("original, for longer", change.before, _as_far_as(after))
    longer = _compare(before, after, change, steps)
    return None if longer.judgement.verdict is Verdict.INCONCLUSIVE else longer


def _rule_out_noise(run: _Run, result: Verification, change: Change, steps: int) -> None:
    """Runs also part because a script is not seeded throughout, or because float16 rounding compounds."""
    before, after, found = result.before, result.after, result.judgement
    again = run(
        "original, again", change.before, _as_far_as(before) if (found.step or 0) > steps else Tracing(steps)
    )
    if difference := first_divergence(before, again, steps):
        result.judgement = inconclusive(f"the original differs from run to run: {difference.describe()}")
    elif (
        (found.step or 0) > steps
        and before.outcome is Outcome.FINISHED
        and len(again.updates) != len(before.updates)
    ):
        result.judgement = inconclusive("the original ends at another update from run to run")
    elif after.means_mixed_precision and _may_be_rounding(first_divergence(before, after, steps)):
        tracing = replace(_as_far_as(after), without_casts=True)
        exact_before = (
            run("original, in float32", change.before, tracing)
            if any(b.is_mixed for b in before.backwards)
            else before
        )
        exact_after = run("rewrite, in float32", change.after, tracing)
        exact = judge(exact_before, exact_after, change, steps, has_casts=False)
        if exact.verdict.is_good:
            result.judgement = replace(exact, reason=f"with casts off, {exact.reason}")
            result.notes.append(f"With casts on, float16 rounding adds up: {found.reason}.")


def _may_be_rounding(divergence: Divergence | None) -> bool:
    """At the first update nothing has compounded, so a large difference is float16 going wrong."""
    if divergence is None or divergence.step > 1:
        return True
    return math.isclose(divergence.before, divergence.after, rel_tol=_FIRST_ROUNDING)


def _is_cut_short(result: Verification, change: Change) -> bool:
    """Whether the repair is all about a scheduler's step, which the run has stopped ahead of."""
    promises, after = change.promises_in(result.after), result.after
    is_unreached = bool(after.schedulers) and not after.scheduler_steps and after.outcome is Outcome.STOPPED
    return is_unreached and Promise.SCHEDULE in promises and Promise.MIXED_PRECISION not in promises


def _try_old_rates(run: _Run, result: Verification, change: Change, steps: int) -> None:
    """A new schedule hides any other difference, so the rewrite is run again with the original's rates."""
    before, after = result.before, result.after
    parting = first_divergence(before, after, steps)
    if (
        not parting
        or not parting.is_of_rate
        or parting.step > steps
        or Promise.TRAINING in change.promises_in(after)
    ):
        return
    if any(
        old.backwards != new.backwards
        for old, new in zip(before.updates[:steps], after.updates, strict=False)
    ):
        return  # the original skips updates, which is the fault
    rates, has_casts = (
        tuple(update.scheduled for update in before.updates[:steps]),
        any(b.is_mixed for b in before.backwards),
    )
    forced = run(
        "rewrite, at the old rates",
        change.after,
        Tracing(len(rates), without_casts=not has_casts, forced=rates),
    )
    if (other := first_divergence(before, forced, steps)) and not other.is_of_rate:
        reason = f"with the original's learning rates, {other.describe()}"
        result.judgement = Judgement(Verdict.BROKEN, reason, other.step, likely_cause(other, forced))


def _try_overflow(run: _Run, result: Verification, change: Change) -> None:
    """Nothing else exercises the path on which a step is skipped."""
    # An earlier backward pass may serve only an attack, and never reach the weights.
    tracing = Tracing(_STEPS_AFTER_OVERFLOW, overflow=result.after.updates[0].backwards)
    result.overflow = run("rewrite, with an overflow", change.after, tracing)
    fault = overflow_fault(result.overflow)
    if (
        fault
        and result.before.uses_scaler
        and overflow_fault(run("original, with an overflow", change.before, tracing))
    ):
        result.notes.append(f"In the original too, {fault.what}.")
    elif fault:
        result.judgement = broken(fault)
    elif result.overflow.outcome is Outcome.TIMED_OUT:
        result.judgement = inconclusive("the run with an injected overflow ran out of time")


def _as_far_as(trace: Trace) -> Tracing:
    # Where the rewrite has ended by itself, the original gets the chance to go on, or to fail, beyond it.
    return Tracing(len(trace.updates) + (trace.outcome is not Outcome.STOPPED))


def _unseen(result: Verification, change: Change) -> tuple[str, ...]:
    """What a repair is about, and the runs have not reached."""
    before, after, promises = result.before, result.after, change.promises_in(result.after)
    signs = []
    is_meant = Promise.SCHEDULE in promises or (change.after.changed and not before.scheduler_steps)
    is_newly_stepped = after.schedulers and is_meant
    if result.judgement.verdict.is_good and is_newly_stepped and not after.rate_changes:
        signs.append("schedule")
    if result.judgement.verdict.is_good and Promise.RESUME in promises and "load" not in after.kinds:
        signs.append("resume")
    return tuple(signs)


def _notes(result: Verification, change: Change) -> list[str]:
    after, unseen, promises = result.after, _unseen(result, change), change.promises_in(result.after)
    notes = {
        "Nothing was changed, so the script was compared with itself.": change.before.sources
        == change.after.sources,
        f"The schedule did not show: one learning rate for all {len(after.updates)} updates.": "schedule"
        in unseen,
        "No optimizer state was loaded; pass the arguments that resume from a checkpoint.": "resume"
        in unseen,
        f"{len(after.peers) + 1} ranks ran.": bool(after.peers),
        "The original ran on a stand-in for apex.": any(b.by_apex for b in result.before.backwards),
        "The rewrite still uses apex, and ran on the stand-in too.": any(b.by_apex for b in after.backwards),
        "No autocast region was added, so the rewrite computes in float32.": Promise.FLOAT32 in promises,
        "Some scaled backward passes come of a forward pass outside autocast.": Promise.FLOAT32
        not in promises
        and any(b.scale and not b.by_apex and b.dtype == "float32" for b in after.backwards)
        and result.judgement.verdict.is_good,
        "Mixed precision was off in this run; pass the arguments that turn it on.": (
            Promise.MIXED_PRECISION in promises and bool(after.backwards) and not after.uses_scaler
        ),
        f"float16 overflowed after {after.first_skip} updates; the runs were compared up to there.": (
            after.first_skip is not None
            and result.before.first_skip is None
            and result.judgement.verdict.is_good
        ),
    }
    return [note for note, applies in notes.items() if applies] + _loop_notes(result, change)


def _loop_notes(result: Verification, change: Change) -> list[str]:
    """The faults that both versions have, and those that a fix is about and the original did not reach."""
    if not result.judgement.verdict.is_good:
        return []
    promises, claimed = change.promises_in(result.after), change.passes_in(result.after)
    old, new = ({f.what: f for f in loop_faults(t, promises)} for t in (result.before, result.after))
    notes = [f"In both versions, {what}." for what in new if what in old]
    is_cut_short = result.before.outcome is Outcome.STOPPED and Promise.RESUME not in promises
    if is_cut_short and result.judgement.verdict is Verdict.EQUIVALENT:
        unseen = claimed.difference(*(fault.passes for fault in old.values()))
        notes += [
            f"The fault of `{name}` did not show in {len(result.before.updates)} updates; raise --steps."
            for name in sorted(unseen)
            if any(name in kind.passes for kind in KINDS.values())
        ]
    return notes
