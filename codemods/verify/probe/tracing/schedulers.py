"""Records the schedulers that a run makes, their steps, and the validation losses that a metric may be."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional
from torch.optim import lr_scheduler

from ..events import Events
from ..mirror import Mirror
from ..patching import after_import, around
from .counting import index_in, nested
from .sites import current_site

_Original = Callable[..., Any]
_OTHER_LOSSES = ("cross_entropy", "binary_cross_entropy", "binary_cross_entropy_with_logits", "kl_div")


def key_of(optimizer: Any) -> int:
    """The same for an optimizer and for any wrapper around it."""
    return id(next((weight for group in optimizer.param_groups for weight in group["params"]), None))


class SchedulerTracer:
    def __init__(self, events: Events, mirror: Mirror) -> None:
        self._events = events
        self._mirror = mirror
        self._schedulers: list[Any] = []
        self._depth = {"traced": 0}
        """Only outermost calls count: constructors step, and SequentialLR steps its parts."""
        self._has_plateau = False
        self._starts: dict[int, tuple[int, int, int]] = {}
        """By scheduler: its optimizer's updates and attempts, and the running loops, when it was made."""
        self._repeats: int | None = None
        self.updates: Counter[int] = Counter()
        self.attempts: Counter[int] = Counter()
        """By optimizer: its updates, and the steps that were skipped or had nothing to do."""

    def install(self) -> None:
        for cls in list(vars(lr_scheduler).values()):
            if isinstance(cls, type) and hasattr(cls, "step") and cls.__module__ == lr_scheduler.__name__:
                if "__init__" in vars(cls):
                    around(cls, "__init__", self._make)
        for name in [name for name in dir(functional) if name.endswith("_loss") or name in _OTHER_LOSSES]:
            around(functional, name, self._loss)
        after_import(
            "accelerate.scheduler",
            lambda module: around(module.AcceleratedScheduler, "step", self._step_once),
        )

    def _step_once(self, original: _Original, *arguments: Any, **options: Any) -> Any:
        """accelerate repeats a step for each rank, which counts as one."""
        self._repeats = 0
        try:
            return original(*arguments, **options)
        finally:
            self._repeats = None

    def _make(self, original: _Original, scheduler: Any, *arguments: Any, **options: Any) -> None:
        with nested(self._depth, "traced") as is_outermost:
            original(scheduler, *arguments, **options)
        cls = type(scheduler)
        if "_is_traced" not in vars(cls):
            cls._is_traced = True
            around(cls, "step", self._step)
        if is_outermost:
            self._has_plateau |= isinstance(scheduler, lr_scheduler.ReduceLROnPlateau)
            key = key_of(scheduler.optimizer)
            self._starts[id(scheduler)] = (
                self.updates[key],
                self.attempts[key],
                current_site(self._mirror)["loops"],
            )
            groups = scheduler.optimizer.param_groups
            self._events.emit(
                "scheduler", rates=[float(group.get("initial_lr", group["lr"]) or 0) for group in groups]
            )

    def _step(self, original: _Original, scheduler: Any, *arguments: Any, **options: Any) -> Any:
        """Records the step ahead of taking it, since it may fail."""
        if not self._depth["traced"] and not self._repeats:
            self._record_step(
                scheduler, [value for value in (*arguments, *options.values()) if value is not None]
            )
            self._repeats = None if self._repeats is None else 1
        with nested(self._depth, "traced"):
            return original(scheduler, *arguments, **options)

    def _record_step(self, scheduler: Any, given: list[Any]) -> None:
        updates, attempts, outer_loops = self._starts.get(id(scheduler), (0, 0, 0))
        is_plateau = isinstance(scheduler, lr_scheduler.ReduceLROnPlateau)
        optimizer, number = key_of(scheduler.optimizer), None
        with contextlib.suppress(IndexError, TypeError, ValueError, RuntimeError):
            number = float(given[0])
        self._events.emit(
            "scheduler_step",
            scheduler=index_in(self._schedulers, scheduler),
            updates=self.updates[optimizer] - updates,
            attempts=self.attempts[optimizer] - attempts,
            outer_loops=outer_loops,
            is_made_late=bool(attempts),
            given=number,
            mode=scheduler.mode if is_plateau else None,
            **current_site(self._mirror),
        )

    def _loss(self, original: _Original, *arguments: Any, **options: Any) -> Any:
        with nested(self._depth, "traced") as is_outermost:
            loss = original(*arguments, **options)
        if self._has_plateau and is_outermost and not torch.is_grad_enabled():
            self._events.emit("validation_loss", value=float(loss.double().mean()))
        return loss
