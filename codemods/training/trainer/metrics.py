"""Which way a Trainer's metric moves as the model improves, going by its name."""

import re

from codemods.training import catalogue

_RISING = {
    *catalogue.RISING_METRICS,
    *("acc", "bleu", "rouge1", "rouge2", "rougel", "pearson", "spearmanr", "iou"),
}
_FALLING = {*catalogue.FALLING_METRICS, "wer", "cer", "mse", "rmse", "mae", "perplexity"}
_REVERSING = {"neg", "negative", "negated", "minus", "inv", "inverse", "drop", "gap", "diff", "std"}


def mode_for(metric: str) -> str | None:
    """The plateau `mode` that suits a metric of this name, if the name tells."""
    words = set(re.split(r"[\W_]", metric.lower()))
    if words & _REVERSING:
        return None
    return "min" if words & _FALLING else "max" if words & _RISING else None
