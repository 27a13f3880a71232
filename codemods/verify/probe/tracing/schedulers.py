"""Records the schedulers that a run makes, their steps, and the validation losses that a metric may be."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.nn import functional
from torch.optim import lr_scheduler

from ..events import Events
from ..mirror import Mirror
from ..patching import around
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
        self._depth = 0
        self._has_plateau = False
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

    @contextlib.contextmanager
    def _nested(self) -> Iterator[bool]:
        """Yields whether this is the outermost call: constructors step, and SequentialLR steps its parts."""
        self._depth += 1
        try:
            yield self._depth == 1
        finally:
            self._depth -= 1

    def _make(self, original: _Original, scheduler: Any, *arguments: Any, **options: Any) -> None:
        with self._nested() as is_outermost:
            original(scheduler, *arguments, **options)
        cls = type(scheduler)
        if "_is_traced" not in vars(cls):
            cls._is_traced = True
            around(cls, "step", self._step)
        if is_outermost:
            self._has_plateau |= isinstance(scheduler, lr_scheduler.ReduceLROnPlateau)
            self._events.emit("scheduler", name=cls.__name__)

    def _step(self, original: _Original, scheduler: Any, *arguments: Any, **options: Any) -> Any:
        with self._nested() as is_outermost:
            result = original(scheduler, *arguments, **options)
        if not is_outermost:
            return result
        if not any(known is scheduler for known in self._schedulers):
            self._schedulers.append(scheduler)
        given = [value for value in (*arguments, *options.values()) if value is not None]
        is_plateau = isinstance(scheduler, lr_scheduler.ReduceLROnPlateau)
        optimizer, number = key_of(scheduler.optimizer), None
        with contextlib.suppress(IndexError, TypeError, ValueError):
            number = float(given[0])
        self._events.emit(
            "scheduler_step",
            scheduler=[known is scheduler for known in self._schedulers].index(True),
            updates=self.updates[optimizer],
            attempts=self.attempts[optimizer],
            given=number,
            mode=scheduler.mode if is_plateau else None,
            **current_site(self._mirror),
        )
        return result

    def _loss(self, original: _Original, *arguments: Any, **options: Any) -> Any:
        with self._nested() as is_outermost:
            loss = original(*arguments, **options)
        if self._has_plateau and is_outermost and not torch.is_grad_enabled():
            self._events.emit("validation_loss", value=float(loss.double().mean()))
        return loss
