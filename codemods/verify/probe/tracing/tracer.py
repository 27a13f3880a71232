"""Records backward passes, updates and the scaler's calls, and ends the run in time."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch.optim import optimizer as optimizers

from ..events import Events
from ..mirror import Mirror
from ..patching import around
from .counting import index_in, nested
from .epochs import EpochTracer
from .gradients import GradientTracer
from .resuming import ResumeTracer
from .schedulers import SchedulerTracer
from .sites import current_site
from .weights import key_of, parameters_of, unobserved

LOSS_SCALE = 128.0
"""The first scale. At GradScaler's own 65536 a sound run skips its first steps, which float32 does not."""

# Accumulation and skipped steps make backward passes outnumber updates; past this, no update is coming.
_MOST_BACKWARDS_PER_UPDATE = 300
_UPDATES_AFTER_THE_SIGN = 2
_Original = Callable[..., Any]


def _norm(tensors: Iterable[torch.Tensor]) -> float:
    return math.sqrt(sum(float(tensor.to_dense().double().square().sum()) for tensor in tensors))


def _distance(now: torch.Tensor, then: torch.Tensor) -> float:
    """How far a parameter has moved. A frozen one may be a mask, which cannot be subtracted."""
    return _norm([now ^ then if now.dtype == torch.bool else now - then])


def _scheduled_in(group: dict[str, Any]) -> dict[str, Any]:
    """The settings that a scheduler may change. The cyclic ones change the momentum too."""
    numbers = {name: float(group[name]) for name in ("lr", "momentum") if group.get(name) is not None}
    return {**numbers, "betas": list(map(float, group["betas"]))} if "betas" in group else numbers


def _gradient_norm(optimizer: Any) -> float | None:
    """None if no parameter has a gradient."""
    gradients = [parameter.grad for parameter in parameters_of(optimizer) if parameter.grad is not None]
    with unobserved():
        # A fused optimizer is handed gradients that are still scaled.
        return _norm(gradients) / float(getattr(optimizer, "grad_scale", None) or 1) if gradients else None


def _compute_type(loss: torch.Tensor, autocast_type: torch.dtype | None) -> str:
    """The narrowest type in the graph behind the loss. An older torch shows only that of autocast."""
    pending: list[Any] = [loss.grad_fn] if loss.grad_fn else []
    seen = set(pending)
    for node in pending:
        if not hasattr(node, "_input_metadata"):
            return str(autocast_type or loss.dtype).removeprefix("torch.")
        for given in node._input_metadata:
            if given.dtype in (torch.float16, torch.bfloat16):
                return str(given.dtype).removeprefix("torch.")
        earlier = {edge for edge, _ in node.next_functions if edge is not None} - seen
        seen |= earlier
        pending += earlier
    return str(loss.dtype).removeprefix("torch.")


class Tracer:
    def __init__(
        self,
        events: Events,
        mirror: Mirror,
        steps: int,
        until: list[str],
        overflow: int,
        without_casts: bool,
        forced: list[list[dict[str, Any]]],
    ) -> None:
        """The run ends after `steps` updates, or soon after all the signs in `until` have shown."""
        self._events = events
        self._mirror = mirror
        self._steps = steps
        self._awaited = set(until)
        self._overflow = overflow
        self._optimizers: list[Any] = []
        self._updates = self._backwards = self._idle_backwards = 0
        self._depth = {"backward": 0, "probe": 0}
        self._rates: dict[int, list[float]] = {}
        self._pending: dict[int, dict[str, Any]] = {}
        self._knows_scale = False
        self._stepping_scaler: Any = None
        self._without_casts = without_casts
        self._forced = forced
        self._autocast_type: torch.dtype | None = None
        self._schedulers = SchedulerTracer(events, mirror)
        self._gradients = GradientTracer(events, mirror)
        self._epochs = EpochTracer(events)
        self._resumes = ResumeTracer(events)

    def install(self) -> None:
        optimizers.register_optimizer_step_pre_hook(self._before_update)
        optimizers.register_optimizer_step_post_hook(self._after_update)
        around(torch.autograd, "backward", self._backward)
        scaler = torch.amp.GradScaler
        around(scaler, "scale", self._scale)
        around(scaler, "step", self._scaler_step)
        around(scaler, "update", self._scaler_update)
        around(scaler, "unscale_", self._unscale)
        around(scaler, "get_scale", self._get_scale)
        for owner in (torch.nn.utils, torch.nn.utils.clip_grad):
            around(owner, "clip_grad_norm_", self._clip)
            around(owner, "clip_grad_value_", self._clip)
        around(torch.autocast, "__enter__", self._enter_autocast)
        for part in (self._schedulers, self._gradients, self._epochs, self._resumes):
            part.install()

    def _enter_autocast(self, original: _Original, region: Any) -> Any:
        region._enabled = region._enabled and not self._without_casts
        if region._enabled and torch.is_grad_enabled():
            self._autocast_type = region.fast_dtype
        return original(region)

    def _backward(self, original: _Original, tensors: Any, *arguments: Any, **options: Any) -> Any:
        with nested(self._depth, "backward") as is_outermost:
            loss = tensors[0] if isinstance(tensors, (list, tuple)) else tensors
            if not is_outermost or not isinstance(loss, torch.Tensor):
                return original(tensors, *arguments, **options)
            given = self._record_backward(loss)
            with self._gradients.backward(loss):
                return original(given if loss is tensors else [given, *tensors[1:]], *arguments, **options)

    def _record_backward(self, loss: torch.Tensor) -> torch.Tensor:
        # Stop here rather than at the update, so that the last `update()` and scheduler step are seen.
        is_stuck = self._idle_backwards >= _MOST_BACKWARDS_PER_UPDATE
        if (self._updates >= self._steps or is_stuck) and not self._events.rank:
            self._events.finish("stopped")
        self._epochs.backward()
        self._backwards += 1
        self._idle_backwards += 1
        scale, by_apex = self._events.take_scale()
        self._events.gradients_are_scaled = scale is not None
        with unobserved():
            value, compute_type = (
                float(loss.detach().double().sum()) / (scale or 1),
                _compute_type(loss, self._autocast_type),
            )
        overflows = 0 < self._overflow <= self._backwards and scale is not None and not by_apex
        self._events.emit(
            "backward", loss=value, scale=scale, by_apex=by_apex, dtype=compute_type, overflows=overflows
        )
        if overflows:
            self._overflow = 0
            return loss * math.inf
        return loss

    def _before_update(self, optimizer: Any, arguments: Any, options: Any) -> Any:
        parameters = parameters_of(optimizer)
        with unobserved():
            weights = [parameter.detach().clone() for parameter in parameters]
        device = str(parameters[0].device.type) if parameters else "cpu"
        pending: dict[str, Any] = {
            "weights": weights,
            "gradient": _gradient_norm(optimizer),
            "device": device,
            "evaluations": 0,
        }
        for forced in self._forced[self._updates : self._updates + 1]:
            for group, settings in zip(optimizer.param_groups, forced):
                group.update(settings)
        self._pending[id(optimizer)] = pending
        closure = options.get("closure") or next(iter(arguments[1:]), None)
        if not callable(closure):
            return None

        def measured() -> Any:
            loss = closure()
            pending.update(gradient=_gradient_norm(optimizer), evaluations=pending["evaluations"] + 1)
            return loss

        if "closure" in options:
            return arguments, {**options, "closure": measured}
        return (optimizer, measured, *arguments[2:]), options

    def _after_update(self, optimizer: Any, _arguments: Any, _options: Any) -> None:
        before, key = self._pending.pop(id(optimizer), None), key_of(optimizer)
        if before is None:
            return
        self._schedulers.note_attempt(optimizer)
        self._gradients.step(optimizer, has_gradient=bool(before["gradient"]))
        with unobserved():
            parameters = parameters_of(optimizer)
            changes = list(map(_distance, parameters, before.pop("weights")))
            is_idle = before["gradient"] is None and not any(changes)
            if is_idle or not self._backwards or float(getattr(optimizer, "found_inf", 0)):
                return
            rates = [float(group.get("lr") or 0) for group in optimizer.param_groups]
            checksum = sum(float(parameter.to_dense().double().abs().sum()) for parameter in parameters)
        self._epochs.update({id(parameter) for parameter, change in zip(parameters, changes) if change})
        self._resumes.update(optimizer, self._stepping_scaler, self._schedulers.is_fresh)
        number = index_in(self._optimizers, optimizer)
        self._events.emit(
            "update",
            optimizer=number,
            gradient=before["gradient"] or 0.0,
            moved=math.hypot(*changes),
            trained=sum(parameter.numel() for parameter, change in zip(parameters, changes) if change),
            checksum=checksum,
            rates=rates,
            scheduled=[_scheduled_in(group) for group in optimizer.param_groups],
            device=before["device"],
            evaluations=before["evaluations"],
            by_scaler=self._stepping_scaler is not None,
            in_autocast=torch.is_autocast_enabled() and torch.is_autocast_cache_enabled(),
            loops=current_site(self._mirror)["loops"],
        )
        self._schedulers.updates[key] += 1
        self._updates += 1
        self._idle_backwards = 0
        self._note_signs(rates != self._rates.setdefault(number, rates))

    def _note_signs(self, rate_has_changed: bool) -> None:
        shown = {
            sign
            for sign, has in (("schedule", rate_has_changed), ("resume", self._resumes.has_loaded))
            if has
        }
        if self._awaited and self._awaited <= shown:
            self._steps = self._updates + _UPDATES_AFTER_THE_SIGN
            self._awaited.clear()

    def _scale(self, original: _Original, scaler: Any, *arguments: Any, **options: Any) -> Any:
        if scaler.is_enabled():
            scaler._init_scale = min(scaler._init_scale, LOSS_SCALE)
            self._events.announce_scale(self._scale_of(scaler), by_apex=False)
        return original(scaler, *arguments, **options)

    def _scale_of(self, scaler: Any) -> float:
        with nested(self._depth, "probe"):
            return float(scaler.get_scale())

    def _get_scale(self, original: _Original, scaler: Any) -> Any:
        self._knows_scale |= not self._depth["probe"]
        return original(scaler)

    def _clip(self, original: _Original, parameters: Any, *arguments: Any, **options: Any) -> Any:
        parameters = [parameters] if isinstance(parameters, torch.Tensor) else list(parameters)
        # A script that has asked for the scale may have multiplied its threshold by it.
        if self._events.gradients_are_scaled and not self._knows_scale:
            with unobserved():
                if any(parameter.grad is not None for parameter in parameters):
                    self._events.emit("scaled_clip")
        return original(parameters, *arguments, **options)

    def _scaler_step(
        self, original: _Original, scaler: Any, optimizer: Any, *arguments: Any, **options: Any
    ) -> Any:
        updates, attempts = self._updates, self._schedulers.attempts[key_of(optimizer)]
        outer, self._stepping_scaler = self._stepping_scaler, scaler
        try:
            result = original(scaler, optimizer, *arguments, **options)
        finally:
            self._stepping_scaler = outer
        self._schedulers.attempts[key_of(optimizer)] = attempts + 1
        if scaler.is_enabled():
            self._events.emit("scaler_step", skipped=self._updates == updates)
        return result

    def _unscale(self, original: _Original, scaler: Any, *arguments: Any, **options: Any) -> Any:
        self._events.gradients_are_scaled = False
        if self._stepping_scaler is None and scaler.is_enabled():
            self._events.emit("unscale")
        return original(scaler, *arguments, **options)

    def _scaler_update(self, original: _Original, scaler: Any, *arguments: Any, **options: Any) -> None:
        original(scaler, *arguments, **options)
        if scaler.is_enabled():
            self._events.emit("scaler_update", scale=self._scale_of(scaler))
            self._knows_scale = False
