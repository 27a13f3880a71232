"""Whether a run steps its schedulers as often as it should, in the right place and with the right metric."""

import itertools
import math
from collections.abc import Collection, Iterator
from fractions import Fraction
from statistics import fmean

from codemods.findings import Promise
from codemods.verify.changes import Change
from codemods.verify.faults import Fault
from codemods.verify.trace import SchedulerStep, Trace

_SAME = 1e-4
_PROPORTIONAL = 0.03
"""Batches of several sizes make the script's mean of the losses differ a little from ours."""


def stepping_faults(trace: Trace, promises: Collection[Promise]) -> Iterator[Fault]:
    """The faults that show without knowing whether a schedule counts updates or epochs."""
    for steps in _by_scheduler(trace):
        yield from _misplaced(steps, is_per_batch=Promise.STEP_PER_BATCH in promises)
        if steps[0].mode:
            yield from _wrong_metric(trace, steps)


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


def _wrong_metric(trace: Trace, steps: list[SchedulerStep]) -> Iterator[Fault]:
    """Sets the metrics of a plateau scheduler against the losses of the same rounds."""
    if len(steps) < 2:
        return
    metrics, rounds = (
        [step.given or 0.0 for step in steps],
        itertools.pairwise([0, *(s.backwards for s in steps)]),
    )
    training = [[backward.loss for backward in trace.backwards[start:end]] for start, end in rounds]
    if not all(training):
        return
    # The losses after a round's last backward pass are that round's, on either side of its step.
    validation = [
        [v.value for v in trace.validation_losses if v.backwards == step.backwards] for step in steps
    ]
    is_validated = all(validation[:-1])
    losses = [fmean(values) for values in validation if values] if is_validated else []
    is_loss = _follows(metrics, losses, _PROPORTIONAL)
    is_training_loss = any(
        _follows(metrics, [summary(values) for values in training], _SAME)
        for summary in (fmean, lambda values: values[-1])
    )

    def fault(what: str, cause: str) -> Fault:
        return Fault(what, steps[0].updates + 1, cause, (steps[0].site,))

    if steps[0].mode == "max" and (is_training_loss or (is_loss and _moves_alike(metrics, losses))):
        yield fault("the plateau scheduler waits for a loss to rise", 'give it a score, or `mode="min"`')
    elif (
        steps[0].mode == "min"
        and not is_loss
        and _moves_alike(metrics, [-loss for loss in losses or map(fmean, training)])
        and (losses or _is_share(metrics))
    ):
        yield fault("the plateau scheduler waits for a score to fall", 'give it a loss, or `mode="max"`')
    elif is_validated and all(step.validated == _validated_before(trace, step) for step in steps):
        yield fault(
            "the plateau scheduler steps ahead of validation", "it sees the metric of the round before"
        )
    elif is_training_loss and trace.validation_losses and not _follows(metrics, losses, _SAME):
        yield fault("the plateau scheduler watches the training loss", "give it the validation loss")
    elif steps[0].mode == "min" and len(set(metrics)) == 1 and len(set(losses)) > 2:
        yield fault("the plateau scheduler's metric never changes", "give it the validation loss")


def _validated_before(trace: Trace, step: SchedulerStep) -> int:
    """The number of validation losses in the earlier rounds."""
    return sum(loss.backwards < step.backwards for loss in trace.validation_losses)


def _follows(metrics: list[float], losses: list[float], tolerance: float) -> bool:
    """Whether the metrics are the losses times one number, as their sum or their mean is."""
    ratios = [metric / loss for metric, loss in zip(metrics, losses, strict=False) if loss]
    return (
        len(ratios) > 1
        and ratios[0] > 0
        and all(math.isclose(r, ratios[0], rel_tol=tolerance) for r in ratios)
    )


def _moves_alike(metrics: list[float], others: list[float]) -> bool:
    """Whether the metric goes the same way as the other number at least twice, and nearly always."""
    moves = [(b - a) * (d - c) for (a, c), (b, d) in itertools.pairwise(zip(metrics, others, strict=False))]
    alike, unlike = sum(move > 0 for move in moves), sum(move < 0 for move in moves)
    return alike >= 2 and alike >= 4 * unlike


def _is_share(metrics: list[float]) -> bool:
    """Whether each is a count over a number of samples, as an accuracy is and a loss is not."""
    return all(
        math.isclose(Fraction(m).limit_denominator(500), m, rel_tol=1.2e-7)
        for m in metrics
        if math.isfinite(m)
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
