"""Whether a run steps its schedulers as often as it should, and in the right place."""

import itertools
from collections.abc import Collection, Iterator

from codemods.findings import Promise
from codemods.verify.changes import Change
from codemods.verify.faults import Fault
from codemods.verify.metrics import metric_fault
from codemods.verify.trace import SchedulerStep, Trace


def stepping_faults(trace: Trace, promises: Collection[Promise]) -> Iterator[Fault]:
    """The faults that show without knowing whether a schedule counts updates or epochs."""
    for steps in _by_scheduler(trace):
        yield from _misplaced(steps, is_per_batch=Promise.STEP_PER_BATCH in promises)
        if steps[0].mode:
            if wrong := metric_fault(trace, steps):
                yield Fault(
                    f"the plateau scheduler {wrong[0]}", steps[0].updates + 1, wrong[1], (steps[0].site,)
                )
        is_late = steps[0].backwards == len(trace.backwards) and not steps[0].loops
        if is_late and steps[0].site and any(update.loops for update in trace.updates):
            yield Fault(
                "the scheduler steps only once training is over",
                2,
                "step it inside the loop",
                (steps[0].site,),
            )


def _by_scheduler(trace: Trace) -> list[list[SchedulerStep]]:
    numbers = sorted(trace.stepped_schedulers)
    return [[step for step in trace.scheduler_steps if step.scheduler == number] for number in numbers]


def _misplaced(steps: list[SchedulerStep], *, is_per_batch: bool) -> Iterator[Fault]:
    # A step that is given the epoch sets the position, so it may come early or twice.
    counting = [step for step in steps if step.mode or step.given is None]
    if counting and not counting[0].attempts and counting[-1].attempts and not is_per_batch:
        yield Fault(
            "the scheduler steps before its optimizer",
            1,
            "the first rate is skipped; step it after `optimizer.step()`",
            (counting[0].site,),
        )
    for one, other in itertools.pairwise(counting):
        if (
            one.attempts
            and one.attempts == other.attempts
            and (one.backwards == other.backwards or not is_per_batch)
        ):
            cause = (
                "the step is doubled"
                if one.backwards == other.backwards
                else "it steps for each batch, while gradients are accumulated"
            )
            yield Fault(
                "the scheduler steps twice for one update", one.updates + 1, cause, (one.site, other.site)
            )


def broken_claims(trace: Trace, change: Change) -> Iterator[Fault]:
    """The steps that the rewrite has written, and that do not run as often as their fix says."""
    for steps in _by_scheduler(trace):
        site = steps[0].site
        if site is None or not change.has_written(site):
            continue
        allowed = change.cadences_at(site)
        # The first step comes after one update, even on resuming.
        longest = max(b - a for a, b in itertools.pairwise([0, *(step.updates for step in steps)]))
        nesting = max((update.loops for update in trace.updates), default=0)
        if Promise.STEP_PER_EPOCH not in allowed and longest > 1:
            yield Fault(
                f"the scheduler steps once in {longest} updates",
                2,
                "its length counts updates; step it after each",
            )
        elif (
            Promise.STEP_PER_UPDATE not in allowed
            and longest == 1
            and len(steps) > 1
            and steps[0].loops >= nesting > 1
        ):
            yield Fault(
                "the scheduler steps after every update",
                2,
                "it counts epochs; step it after the loop over batches",
            )
