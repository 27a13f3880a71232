"""The first update at which two runs part, and the likely cause."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from codemods.verify.trace import Trace, Update

# Relative, per update.
TOLERANCES = {"loss": 1e-2, "gradient norm": 2e-2, "update norm": 5e-2}
# A value that passes through zero is judged against this share of its usual size.
_FLOOR = 0.1
_RATE = "learning rate"


@dataclass(frozen=True)
class Divergence:
    step: int
    """The number of the update, from 1."""
    quantity: str
    before: float
    after: float

    @property
    def is_of_rate(self) -> bool:
        return self.quantity == _RATE

    def describe(self) -> str:
        return (
            f"at update {self.step} the {self.quantity} is {self.after:.4g}, where it was {self.before:.4g}"
        )


def loss_at(trace: Trace, update: Update) -> float:
    return trace.backwards[update.backwards - 1].loss


def _measures(trace: Trace, update: Update) -> dict[str, float]:
    return {"loss": loss_at(trace, update), "gradient norm": update.gradient, "update norm": update.moved}


def comparable_updates(before: Trace, after: Trace) -> int:
    """A step that only one run skipped, on a true overflow, puts the runs out of line from there on."""
    skips = [] if before.first_skip == after.first_skip else [before.first_skip, after.first_skip]
    return min(len(before.updates), len(after.updates), *(skip for skip in skips if skip is not None))


def first_divergence(before: Trace, after: Trace, steps: int) -> Divergence | None:
    """Rounding errors grow, so sizes are compared over the first `steps` updates only; rates throughout."""
    count = comparable_updates(before, after)
    usual = {
        name: _typical([_measures(before, u)[name] for u in before.updates[:steps]]) for name in TOLERANCES
    }
    for step, (old, new) in enumerate(zip(before.updates[:count], after.updates, strict=False), 1):
        was, now = _measures(before, old), _measures(after, new)
        names = [name for name in TOLERANCES if _differ(was[name], now[name], TOLERANCES[name], usual[name])]
        if old.backwards != new.backwards and old.evaluations < 2:
            if step <= steps and set(names) - {"loss"}:
                return Divergence(step, "number of backward passes so far", old.backwards, new.backwards)
            names = []  # losses that are added up before one backward pass train the same
        found = [Divergence(step, name, was[name], now[name]) for name in names if step <= steps]
        rates = (
            Divergence(step, _RATE, *pair)
            for pair in zip(old.rates, new.rates, strict=False)
            if _differ(*pair, 1e-6, 0)
        )
        # A new rate explains a new update norm, and the loss only if the step evaluates it several times.
        unexplained = (d for d in found if d.quantity != "update norm" and old.evaluations < 2)
        if ordered := [*unexplained, *rates, *found]:
            return ordered[0]
    return None


def _differ(was: float, now: float, tolerance: float, usual: float) -> bool:
    are_alike = math.isclose(was, now, rel_tol=tolerance, abs_tol=tolerance * _FLOOR * usual)
    return not are_alike and (math.isfinite(was) or math.isfinite(now))


def _typical(values: Sequence[float]) -> float:
    finite = sorted(abs(value) for value in values if math.isfinite(value))
    return finite[len(finite) // 2] if finite else 0.0


def likely_cause(divergence: Divergence, after: Trace) -> str:
    update = after.updates[divergence.step - 1]
    scale = after.backwards[update.backwards - 1].scale
    if divergence.is_of_rate:
        return "the scheduler is set up or stepped differently"
    if divergence.quantity == "gradient norm" and scale and divergence.after < divergence.before:
        return "a backward pass is not scaled, or gradients are unscaled twice"
    if divergence.quantity == "gradient norm" and scale and divergence.after > divergence.before * scale / 2:
        return "gradients are still scaled at the step"
    causes = {
        "loss": "the model, the data or an earlier update differs",
        "gradient norm": "the loss is weighted, or gradients are clipped or cleared, differently",
        "update norm": "the optimizer or its options differ",
    }
    return causes.get(divergence.quantity, "the optimizer is stepped at other times")
