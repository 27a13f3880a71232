"""Whether a plateau scheduler is given the right metric, going by the losses of the same rounds."""

import itertools
import math
from fractions import Fraction
from statistics import correlation, fmean

from codemods.verify.trace import SchedulerStep, Trace

_SAME = 1e-4
_PROPORTIONAL = 0.03
"""Batches of several sizes make the script's mean of the losses differ a little from ours."""
_LEARNT = 0.95
"""A loss has to fall to this share of its start before a metric's direction says anything."""


def metric_fault(trace: Trace, steps: list[SchedulerStep]) -> tuple[str, str] | None:
    """What the scheduler of these steps does wrong, and the advice."""
    metrics, mode = [step.given or 0.0 for step in steps], steps[0].mode
    rounds = itertools.pairwise([0, *(step.backwards for step in steps)])
    training = [[backward.loss for backward in trace.backwards[start:end]] for start, end in rounds]
    if len(steps) < 2 or not all(training) or not all(map(math.isfinite, metrics)):
        return None
    means, lasts = [fmean(losses) for losses in training], [losses[-1] for losses in training]
    validation = _validation_losses(trace, steps)
    is_training_loss = _is_multiple(metrics, means, _SAME) or _is_multiple(metrics, lasts, _SAME)
    is_validation_loss = _is_multiple(metrics, validation, _PROPORTIONAL)
    # A validation loss may rise while the training loss falls, so that one can only judge a score.
    reference = validation or (means if _is_share(metrics) else [])

    if mode == "max" and (
        is_training_loss or _is_multiple(metrics, validation, _SAME) or _falls_with(metrics, reference)
    ):
        return "waits for a loss to rise", 'give it a score, or `mode="min"`'
    if mode == "min" and not is_validation_loss and _falls_with([-metric for metric in metrics], reference):
        return "waits for a score to fall", 'give it a loss, or `mode="max"`'
    is_ahead = all(step.validated == _validated_earlier(trace, step) for step in steps)
    if is_ahead and _is_multiple(metrics[1:], validation, _PROPORTIONAL) and not is_training_loss:
        return "steps ahead of validation", "it sees the metric of the round before"
    if is_training_loss and validation and not _is_multiple(metrics, validation, _SAME):
        return "watches the training loss", "give it the validation loss"
    if mode == "min" and len(set(metrics)) == 1 and len(set(validation)) > 2:
        return "has a metric that never changes", "give it the validation loss"
    return None


def _validation_losses(trace: Trace, steps: list[SchedulerStep]) -> list[float]:
    """The mean of each round, whether it is computed before or after the step. Empty unless all have one."""
    rounds = [[v.value for v in trace.validation_losses if v.backwards == step.backwards] for step in steps]
    return [fmean(losses) for losses in rounds if losses] if all(rounds[:-1]) else []


def _validated_earlier(trace: Trace, step: SchedulerStep) -> int:
    """The number of validation losses in the rounds before the step's."""
    return sum(loss.backwards < step.backwards for loss in trace.validation_losses)


def _is_multiple(metrics: list[float], losses: list[float], tolerance: float) -> bool:
    """Whether the metrics are the losses times one positive number, as their sum or their mean is."""
    ratios = [metric / loss for metric, loss in zip(metrics, losses, strict=False) if loss]
    return (
        len(ratios) > 1
        and ratios[0] > 0
        and all(math.isclose(r, ratios[0], rel_tol=tolerance) for r in ratios)
    )


def _falls_with(metrics: list[float], losses: list[float]) -> bool:
    """Whether the losses clearly fall, and the metrics go with them too closely for chance."""
    metrics = metrics[: len(losses)]
    if len(losses) < 3 or len(set(metrics)) < 2 or not losses[-1] < _LEARNT * losses[0]:
        return False
    return correlation(metrics, losses) > (0.8 if len(losses) > 3 else 0.98)


def _is_share(metrics: list[float]) -> bool:
    """Whether each is a count over a number of samples, as an accuracy is and a loss is not."""
    # float32 rounds, so there only a small denominator is more than chance.
    return any(
        all(math.isclose(Fraction(m).limit_denominator(most), m, rel_tol=error) for m in metrics)
        for most, error in ((2000, 1.2e-7), (1_000_000, 1e-15))
    )
