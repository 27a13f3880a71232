"""Judges a rewrite by the traces of the runs before and after it."""

import itertools
from collections.abc import Collection, Iterator

from codemods.findings import Promise
from codemods.verify.changes import Change
from codemods.verify.crashes import failure_to_run
from codemods.verify.divergence import Divergence, comparable_updates, first_divergence, likely_cause
from codemods.verify.faults import Fault, training_faults
from codemods.verify.judgement import Judgement, Verdict, broken, inconclusive
from codemods.verify.loop_faults import KINDS, is_brought_in, loop_faults, may_predate_repair
from codemods.verify.stepping import broken_claims, lost_schedule, stepping_faults
from codemods.verify.trace import Outcome, Trace

_CHANGE_NO_NUMBERS = (KINDS["kept_graph"].what, KINDS["scaler_restarts"].what)


def judge(before: Trace, after: Trace, change: Change, steps: int, *, has_casts: bool = True) -> Judgement:
    """Judges the rewrite by whether it runs, by the faults that it brings in or cures, and by its numbers."""
    if failure := failure_to_run(before, after, change):
        return failure
    promises = change.promises_in(after) | (set() if has_casts else {Promise.FLOAT32})
    old, new = (_faults(trace, promises) for trace in (before, after))
    brought_in = (f for f in new.values() if f.what not in old and _is_due_to_rewrite(f, before, change))
    for fault in itertools.chain(
        brought_in, _regressions(before, after, promises), broken_claims(after, change)
    ):
        return broken(fault)
    gone = [f for f in old.values() if f.what not in new and f.step <= len(after.updates)]
    # A pass that repairs several faults has kept its word if it has cured one.
    claimed = change.passes_in(after).difference(*(fault.passes for fault in gone))
    for fault in (f for f in new.values() if claimed.intersection(f.passes)):
        if may_predate_repair(fault):
            return inconclusive(f"{fault.what}; resume from a checkpoint that the rewrite has saved")
        return broken(fault._replace(what=f"in the rewrite too, {fault.what}"))
    if symptom := _starvation(before, after):
        return Judgement(Verdict.REPAIRED, symptom)
    cured = next((fault.what for fault in gone), None)
    divergence = first_divergence(before, after, steps)
    purpose = divergence and _purpose_of(divergence, before, after, promises, [f.what for f in gone])
    if divergence and not purpose:
        cause = likely_cause(divergence, after)
        return Judgement(Verdict.BROKEN, divergence.describe(), divergence.step, cause, rests_on_numbers=True)
    if lost := lost_schedule(before, after):
        return broken(lost)
    if Outcome.TIMED_OUT in (before.outcome, after.outcome):
        return inconclusive(
            f"the time ran out after {comparable_updates(before, after)} updates; raise --timeout"
        )
    if before.outcome is Outcome.ERROR:
        return Judgement(
            Verdict.REPAIRED,
            f"the original fails with {before.failure}; the rewrite trains on to update {len(after.updates)}",
        )
    if divergence:
        return Judgement(Verdict.REPAIRED, f"{purpose}; now, {divergence.describe()}")
    agreement = _equivalence(before, after, steps)
    if agreement.verdict.is_good and before.stand_ins:
        removed = " and ".join(f"`{name}`" for name in sorted(before.stand_ins))
        return Judgement(
            Verdict.REPAIRED, f"the original needs the removed {removed}; with a stand-in, {agreement.reason}"
        )
    if agreement.verdict.is_good and "flat_buffer" in before.kinds and "flat_buffer" not in after.kinds:
        cause = "apex cut the gradients off from their flat buffer, so work on that takes effect only now"
        return Judgement(Verdict.REPAIRED, f"{cause}; with a stand-in that does not, {agreement.reason}")
    if agreement.verdict.is_good and cured:
        return Judgement(Verdict.REPAIRED, f"in the original {cured}; even so, {agreement.reason}")
    return agreement


def _faults(trace: Trace, promises: Collection[Promise]) -> dict[str, Fault]:
    """The first of each kind."""
    found: dict[str, Fault] = {}
    for fault in (*training_faults(trace), *stepping_faults(trace, promises), *loop_faults(trace, promises)):
        found.setdefault(fault.what, fault)
    return found


def _is_due_to_rewrite(fault: Fault, before: Trace, change: Change) -> bool:
    """An original that stops short may have the same fault, unless the rewrite wrote the line."""
    if fault.passes:
        return is_brought_in(fault, before)
    return (
        not fault.sites or any(map(change.has_written, fault.sites)) or len(before.updates) > 2 * fault.step
    )


def _purpose_of(
    divergence: Divergence, before: Trace, after: Trace, promises: Collection[Promise], cured: list[str]
) -> str | None:
    """Why the runs are meant to part here, if they are."""
    if divergence.is_of_rate and len(before.stepped_schedulers) < len(after.stepped_schedulers) <= len(
        before.schedulers
    ):
        return "the original never steps its scheduler"
    # `set_epoch` reorders the first epoch too, if epochs do not count from 0.
    is_reordered = len({epoch.seed for epoch in (*before.epochs[:1], *after.epochs[:1])} - {None}) > 1
    if (divergence.step, divergence.quantity) == (1, "loss") and not is_reordered:
        return None  # nothing has been learnt yet
    for what in cured:
        if divergence.is_of_rate == ("scheduler" in what) and what not in _CHANGE_NO_NUMBERS:
            return f"in the original {what}"
    if divergence.is_of_rate and Promise.SCHEDULE in promises:
        return "the repair changes the schedule"
    was, now = (sum({u.optimizer: u.trained for u in trace.updates}.values()) for trace in (before, after))
    if Promise.TRAINING in promises and now >= was and not divergence.is_of_rate:
        return (
            f"the original trains {was} of {now} weights" if now > was else "the repair changes the updates"
        )
    return None


def _regressions(before: Trace, after: Trace, promises: Collection[Promise]) -> Iterator[Fault]:
    """What the original has and the rewrite has lost, though the numbers may not show it."""
    for step, (old, new) in enumerate(zip(before.updates, after.updates, strict=False), 1):
        if old.device != new.device and old.device != "cpu":
            yield Fault(f"the model trains on the {new.device.upper()}", step, "a device move is missing")
    if before.means_mixed_precision and not after.means_mixed_precision:
        if Promise.FLOAT32 not in promises:
            yield Fault("the rewrite computes in float32", 1, "the forward pass is not under autocast")
    pairs = zip(before.backwards, after.backwards, strict=False)
    if any(old.scale and not new.scale and new.dtype == "float16" for old, new in pairs):
        yield Fault(
            "float16 gradients are not scaled", 1, "the backward pass does not go through `scaler.scale`"
        )


def _starvation(before: Trace, after: Trace) -> str | None:
    """The original runs backward passes, but steps a scheduler, or nothing, where it should update."""
    if before.outcome is Outcome.TIMED_OUT or not before.backwards:
        return None
    reached = [update for update in after.updates if update.backwards <= len(before.backwards)]
    if not before.moves_weights and before.outcome is not Outcome.ERROR and any(u.moved for u in reached):
        return f"the original's weights never move in {len(before.backwards)} backward passes; now they do"
    made = [update for update in before.updates if update.backwards <= len(after.backwards)]
    if len(made) < len(reached) - 1 and len(before.scheduler_steps) > len(before.updates):
        counts = f"{len(made)} of {len(reached)} updates"
        return f"the original steps its scheduler in the optimizer's place, and makes {counts}"
    return None


def _equivalence(before: Trace, after: Trace, steps: int) -> Judgement:
    count = comparable_updates(before, after)
    shorter, longer = sorted((before, after), key=lambda trace: len(trace.updates))
    ends_early = shorter.outcome is Outcome.FINISHED and len(shorter.updates) < len(longer.updates)
    if before.first_skip == after.first_skip and ends_early:
        counts = f"{len(after.updates)} updates, where the original makes {len(before.updates)}"
        return Judgement(
            Verdict.BROKEN, f"the rewrite makes {counts}", count + 1, "a loop ends at another point", True
        )
    if not count:
        return inconclusive("float16 overflows on the first step, so the runs cannot be lined up")
    further = f", and run on at the same rates to update {count}" if count > steps else ""
    return Judgement(Verdict.EQUIVALENT, f"the runs agree up to update {min(count, steps)}{further}")
