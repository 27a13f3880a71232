"""Restores what torch and transformers have removed: `transformers.AdamW`, `verbose=` and Trainer's keywords.

Only the original gets these. Each reports its use, since without it the original would have failed.
"""

from __future__ import annotations

import inspect
import math
import sys
from collections.abc import Callable
from typing import Any

import torch
from torch.optim import lr_scheduler

from ..events import Events
from ..patching import after_import, around

_Original = Callable[..., Any]


class AdamW(torch.optim.Optimizer):
    """Unlike torch's, it adds `eps` before the bias correction and decays the weights after the step."""

    def __init__(
        self,
        params: Any,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-6,
        weight_decay: float = 0.0,
        correct_bias: bool = True,
        no_deprecation_warning: bool = False,
    ) -> None:
        names = ("lr", "betas", "eps", "weight_decay", "correct_bias")
        super().__init__(params, dict(zip(names, (lr, betas, eps, weight_decay, correct_bias))))

    def step(self, closure: Any = None) -> Any:
        loss = closure and closure()
        with torch.no_grad():
            for group in self.param_groups:
                for weight in (weight for weight in group["params"] if weight.grad is not None):
                    self._update(weight, group)
        return loss

    def _update(self, weight: Any, group: dict[str, Any]) -> None:
        state, (first, second) = self.state[weight], group["betas"]
        if not state:
            state.update(step=0, exp_avg=torch.zeros_like(weight), exp_avg_sq=torch.zeros_like(weight))
        state["step"] = count = int(state["step"]) + 1
        mean = state["exp_avg"].lerp_(weight.grad, 1 - first)
        square = state["exp_avg_sq"].lerp_(weight.grad.square(), 1 - second)
        correction = math.sqrt(1 - second**count) / (1 - first**count) if group["correct_bias"] else 1
        weight -= group["lr"] * correction * mean / (square.sqrt() + group["eps"])
        weight *= 1 - group["lr"] * group["weight_decay"]


def install(events: Events, keywords: dict[str, dict[str, str]]) -> None:
    """`keywords` has, for each class of transformers, the old keywords with their new names or with ""."""

    def adamw(name: str) -> Any:
        if name != "AdamW":
            raise AttributeError(f"module 'transformers.optimization' has no attribute {name!r}")
        events.emit("stand_in", name="transformers.AdamW")
        return AdamW

    def lazy_attribute(original: _Original, module: Any, name: str) -> Any:
        try:
            return original(module, name)
        except AttributeError:
            if (module.__name__, name) != ("transformers", "AdamW"):
                raise
            return adamw(name)

    after_import("transformers.optimization", lambda module: vars(module).setdefault("__getattr__", adamw))
    after_import(
        "transformers.utils.import_utils",
        lambda module: around(module._LazyModule, "__getattr__", lazy_attribute),
    )
    for module_name in ("trainer", "trainer_seq2seq", "training_args", "training_args_seq2seq"):
        renames = keywords.get("Trainer" if module_name.startswith("trainer") else "TrainingArguments", {})
        after_import(
            f"transformers.{module_name}",
            _keyword_restorer(events, renames, ("Trainer", "TrainingArguments")),
        )
    _keyword_restorer(events, {"verbose": ""}, ("LR", "Plateau", "Restarts"))(
        sys.modules[lr_scheduler.__name__]
    )


def _keyword_restorer(
    events: Events, renames: dict[str, str], endings: tuple[str, ...]
) -> Callable[[Any], None]:
    """A function that makes a module's classes with these endings take the old keywords again."""

    def construct(original: _Original, instance: Any, *arguments: Any, **options: Any) -> None:
        for old in set(options) & set(renames) - set(inspect.signature(original).parameters):
            events.emit("stand_in", name=f"{old}=")
            value = options.pop(old)
            if old == "group_by_length":
                value = old if value else "random"
            if renames[old] and value is not None and not options.get(renames[old]):
                options[renames[old]] = value
        original(instance, *arguments, **options)

    def restore(module: Any) -> None:
        for name, cls in list(vars(module).items()):
            if name.endswith(endings) and isinstance(cls, type) and cls.__module__ == module.__name__:
                around(cls, "__init__", construct)

    return restore
