"""Enough of NVIDIA apex to run a script's original without it, in float32.

It lowers nothing. It does scale the loss inside `scale_loss`, by a power of two, which is exact; so code
that looks at gradients inside the block sees them scaled, as it did under apex.
"""

from __future__ import annotations

import contextlib
import importlib.machinery
import sys
import types
from collections.abc import Iterator
from typing import Any

import torch

from ..events import Events, Unsupported
from ..tracing.tracer import LOSS_SCALE
from ..tracing.weights import unobserved
from .apex_layerwise import ApexFusedLAMB, ApexLARC
from .apex_manual import ApexFP16Optimizer, ApexOldFusedAdam, fp16_utils


def _widen_inputs(_model: Any, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    """Under apex a model took float16 inputs."""
    return tuple(x.float() if torch.is_tensor(x) and x.dtype == torch.float16 else x for x in inputs)


def _is_in_a_buffer(gradient: torch.Tensor) -> bool:
    with unobserved():
        return not gradient.is_sparse and gradient.untyped_storage().nbytes() > gradient.nbytes


class ApexLossScaler:
    _loss_scale, _unskipped, _has_overflow, dynamic = LOSS_SCALE, 0, False, True

    def loss_scale(self) -> float:
        return LOSS_SCALE


class ApexState:
    """`amp._amp_state`. The classes are named so that an error about a missing member shows whose it is."""

    loss_scalers: list[ApexLossScaler]
    """Set by `initialize`."""


class _Amp:
    def __init__(self, events: Events) -> None:
        self._events = events
        self._is_on = False
        self._earlier: dict[torch.Tensor, torch.Tensor | None] = {}
        self.state = ApexState()

    def initialize(
        self,
        models: Any,
        optimizers: Any = None,
        enabled: Any = True,
        opt_level: str = "O1",
        *_: Any,
        num_losses: int = 1,
        **__: Any,
    ) -> Any:
        self.state.loss_scalers = [ApexLossScaler() for _ in range(num_losses)]
        self._is_on = bool(enabled) and opt_level != "O0"
        for model in (models if isinstance(models, list) else [models]) if self._is_on else ():
            model.register_forward_pre_hook(_widen_inputs)
        return models if optimizers is None else (models, optimizers)

    @contextlib.contextmanager
    def scale_loss(
        self, loss: torch.Tensor, optimizers: Any, *_: Any, delay_unscale: bool = False, **__: Any
    ) -> Iterator[torch.Tensor]:
        """As apex does, sets earlier gradients aside, where DDP misses them, unless they are still scaled."""
        if not self._is_on:
            yield loss
            return
        listed = optimizers if isinstance(optimizers, (list, tuple)) else [optimizers]
        parameters = {parameter for optimizer in listed for parameter in self.master_params(optimizer)}
        for parameter in parameters - self._earlier.keys():
            self._earlier[parameter] = self._set_aside(parameter)
        self._events.announce_scale(LOSS_SCALE, by_apex=True)
        yield loss.float() * LOSS_SCALE
        if delay_unscale:
            return
        self._events.gradients_are_scaled = False
        for parameter in parameters:
            gradient = self._earlier.pop(parameter)
            if parameter.grad is None:
                parameter.grad = gradient
            elif _is_in_a_buffer(parameter.grad):
                parameter.grad.div_(LOSS_SCALE).add_(0 if gradient is None else gradient)
            else:
                parameter.grad = (
                    parameter.grad / LOSS_SCALE
                    if gradient is None
                    else gradient + parameter.grad / LOSS_SCALE
                )

    def _set_aside(self, parameter: torch.Tensor) -> torch.Tensor | None:
        """apex cut a gradient off from its flat buffer. Here it stays, or no native rewrite could agree."""
        gradient = parameter.grad
        if gradient is not None and _is_in_a_buffer(gradient):
            self._events.emit("flat_buffer")
            earlier = gradient.clone()
            gradient.zero_()
            return earlier
        parameter.grad = None
        return gradient

    @staticmethod
    def master_params(optimizer: Any) -> Iterator[torch.Tensor]:
        return (parameter for group in optimizer.param_groups for parameter in group["params"])

    def state_dict(self) -> dict[str, Any]:
        state = {"loss_scale": LOSS_SCALE, "unskipped": 0}
        return {f"loss_scaler{index}": state for index in range(len(self.state.loss_scalers))}


def _unchanged(subject: Any = None, *_: Any, **__: Any) -> Any:
    return subject


def _fused_adam(
    params: Any, lr: float = 1e-3, *, adam_w_mode: bool = True, weight_decay: float = 0.0, **options: Any
) -> Any:
    if "max_grad_norm" in options or not options.get("bias_correction", True):
        return ApexOldFusedAdam(params, lr, weight_decay=weight_decay, **options)
    shared = {name: options[name] for name in ("betas", "eps", "amsgrad") if name in options}
    return (torch.optim.AdamW if adam_w_mode else torch.optim.Adam)(
        params, lr, weight_decay=weight_decay, **shared
    )


def _fused_sgd(params: Any, *arguments: Any, **options: Any) -> Any:
    own = ("wd_after_momentum", "materialize_master_grads", "set_grad_none")
    return torch.optim.SGD(params, *arguments, **{name: options[name] for name in options if name not in own})


class ApexDistributedDataParallel(torch.nn.Module):
    """Starts all ranks from the first one's weights, and averages the gradients after each backward pass."""

    def __init__(self, module: torch.nn.Module, *_: Any, gradient_average: bool = True, **__: Any) -> None:
        super().__init__()
        self.module = module
        self._is_due, self._is_on, self._averages = False, True, gradient_average
        weight: Any
        for weight in module.parameters() if torch.distributed.is_initialized() else ():
            torch.distributed.broadcast(weight.data, 0)
            if weight.requires_grad:
                weight.register_post_accumulate_grad_hook(self._on_gradient)

    def forward(self, *arguments: Any, **options: Any) -> Any:
        return self.module(*arguments, **options)

    def enable_allreduce(self) -> None:
        self._is_on = True

    def disable_allreduce(self) -> None:
        self._is_on = False

    def _on_gradient(self, _weight: torch.Tensor) -> None:
        if self._is_on and not self._is_due:
            self._is_due = True
            torch.autograd.Variable._execution_engine.queue_callback(self._reduce)

    def _reduce(self) -> None:
        self._is_due = False
        for gradient in (weight.grad for weight in self.module.parameters() if weight.grad is not None):
            torch.distributed.all_reduce(gradient)
            gradient /= torch.distributed.get_world_size() if self._averages else 1


def _convert_syncbn_model(
    module: torch.nn.Module, process_group: Any = None, channel_last: bool = False
) -> Any:
    untyped: Any = torch.nn.SyncBatchNorm
    return untyped.convert_sync_batchnorm(module, process_group)


def _create_syncbn_process_group(group_size: int) -> Any:
    ranks = range(torch.distributed.get_world_size() if group_size else 0)
    blocks: dict[int, Any] = dict.fromkeys(rank // group_size for rank in ranks)
    for block in blocks:
        blocks[block] = torch.distributed.new_group([rank for rank in ranks if rank // group_size == block])
    return blocks[torch.distributed.get_rank() // group_size] if blocks else None


def _placeholders(names: str) -> dict[str, type]:
    """Classes that can be imported and derived from, and that end the run if they are used."""

    def refuse(instance: Any, *_: Any, **__: Any) -> None:
        raise Unsupported(f"the stand-in for apex has no {type(instance).__name__}")

    return {name: type(name, (), {"__init__": refuse}) for name in names.split()}


def install(events: Events) -> None:
    amp = _Amp(events)
    ignored = (
        "init load_state_dict float_function half_function promote_function"
        " register_float_function register_half_function register_promote_function"
    )
    modules: dict[str, dict[str, Any]] = {
        "apex": {},
        "apex.amp": {
            **{
                name: getattr(amp, name)
                for name in ("initialize", "scale_loss", "master_params", "state_dict")
            },
            **dict.fromkeys(ignored.split(), _unchanged),
            "disable_casts": contextlib.nullcontext,
            "_amp_state": amp.state,
        },
        "apex.parallel": {
            "DistributedDataParallel": ApexDistributedDataParallel,
            "SyncBatchNorm": torch.nn.SyncBatchNorm,
            "convert_syncbn_model": _convert_syncbn_model,
            "create_syncbn_process_group": _create_syncbn_process_group,
            **_placeholders("Reducer"),
        },
        "apex.parallel.LARC": {"LARC": ApexLARC},
        "apex.fp16_utils": fp16_utils(events),
        # apex's own example imports it without using it, and scripts copy that.
        "apex.multi_tensor_apply": _placeholders("MultiTensorApply multi_tensor_applier"),
        "apex.optimizers": {
            "FusedAdam": _fused_adam,
            "FusedSGD": _fused_sgd,
            "FusedLAMB": ApexFusedLAMB,
            **_placeholders("FusedNovoGrad FusedAdagrad"),
            "FP16_Optimizer": ApexFP16Optimizer,
        },
        "apex.normalization": {"FusedLayerNorm": torch.nn.LayerNorm},
        "apex.normalization.fused_layer_norm": {"FusedLayerNorm": torch.nn.LayerNorm},
    }
    modules["apex.fp16_utils"].update(
        to_python_float=lambda tensor: tensor.item(), clip_grad_norm=torch.nn.utils.clip_grad_norm_
    )
    for name, members in modules.items():
        module = sys.modules[name] = types.ModuleType(name)
        vars(module).update(members, __path__=[], __spec__=importlib.machinery.ModuleSpec(name, None))
        package, _, attribute = name.rpartition(".")
        if package:
            setattr(sys.modules[package], attribute, module)
