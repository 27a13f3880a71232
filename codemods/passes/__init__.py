"""The passes, in the order that they run. Each has a module of its name, whose docstring is its manual."""

from dataclasses import replace
from functools import partial
from importlib import import_module

from codemods.passes.base import Pass
from codemods.passes.support.rebound import unless_rebound

# Later passes trace optimizers and schedulers, so the passes that sort those out come first.
_NAMES = (
    "removed-cuda-async",
    "removed-transformers-adamw",
    "removed-scheduler-verbose",
    "removed-trainer-keyword",
    "optimizer-scheduler-swapped",
    "scheduler-shadows-optimizer",
    "trainer-optimizers-malformed",
    "optimizer-before-model-replaced",
    "trainer-schedule-ignores-accumulation",
    "trainer-plateau-misconfigured",
    "device-move-after-load",
    "device-move-after-optimizer",
    "parameters-replaced-after-optimizer",
    "tensor-moved-out-of-optimizer",
    "ddp-before-conversion",
    "parameters-stay-frozen",
    "forward-without-grad",
    "loss-cut-from-graph",
    "reentrant-checkpoint-without-grad",
    "scaler-steps-scheduler",
    "scaler-second-plain-step",
    "scaler-made-anew",
    "scaler-never-updated",
    "scaler-unscale-twice",
    "scaler-clip-without-unscale",
    "deepspeed-steps-plateau",
    "trainer-deepspeed-plateau",
    "scheduler-replaces-optimizer-step",
    "scheduler-given-metric",
    "scheduler-wrong-cadence",
    "scheduler-steps-before-optimizer",
    "scheduler-never-stepped",
    "plateau-without-metric",
    "plateau-before-evaluation",
    "plateau-stepped-per-batch",
    "plateau-wrong-mode",
    "lightning-misspelt-key",
    "lightning-plateau-without-monitor",
    "lightning-schedule-interval",
    "accelerate-repeats-plateau",
    "apex-parallel",
    "apex-fused",
    "apex-amp",
    "deprecated-amp-spelling",
)


def _load(name: str) -> Pass:
    module = import_module(f"{__name__}.{name.replace('-', '_')}")
    rule: Pass = module.PASS
    if not name.startswith("apex-"):  # apex itself replaces these methods, and its passes weigh that
        rule = replace(rule, inspect=partial(unless_rebound, rule.inspect))
    return replace(rule, doc=module.__doc__ or "")


PASSES = tuple(map(_load, _NAMES))
