"""Enters the mode, and patches the places where torch would get past it."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

import torch
from torch.utils import checkpoint

from ..patching import around
from .mode import SimulatedCuda, state
from .namespace import LEGACY_TYPES, Devices
from .placement import is_tagged, tag_storage, tagged


def install() -> None:
    mode: Any = SimulatedCuda()
    untyped: Any = torch

    def under_mode(original: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        with mode:
            return original(*arguments, **options)

    def run_backward(original: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        outer, state.is_in_backward = getattr(state, "is_in_backward", False), True
        try:
            return under_mode(original, *arguments, **options)
        finally:
            state.is_in_backward = outer

    # A mode is off while it handles `backward()`, yet hooks and checkpointing need it; and it is per thread.
    around(torch.autograd, "_engine_run_backward", run_backward)
    around(threading.Thread, "_bootstrap_inner", under_mode)
    around(torch._C, "_group_tensors_by_device_and_dtype", _group_by_simulated_device)
    torch.serialization.register_package(
        0, lambda storage: "cuda:0" if is_tagged(storage) else None, _restore
    )
    untyped.UntypedStorage.cuda = lambda storage, *_, **__: _restore(storage.clone(), "cuda")
    # On one device, DataParallel only moves its inputs.
    untyped.nn.parallel._functions.Scatter.apply = lambda devices, sizes, dim, tensor: (tensor.cuda(),)
    # Non-reentrant checkpointing compares devices in hooks that run below the mode.
    vars(checkpoint)["_allowed_determinism_checks_to_fns"]["default"] = lambda tensor: (
        tensor.shape,
        tensor.dtype,
    )
    around(torch, "set_default_tensor_type", _set_default_tensor_type)
    around(torch.nn.DataParallel, "__init__", _on_one_device)
    untyped.Generator = _Generator
    untyped.Tensor.record_stream = lambda tensor, stream: None  # C++ would refuse the stream before any mode
    mode.__enter__()


def _set_default_tensor_type(_original: Callable[..., Any], kind: Any) -> None:
    name = kind if isinstance(kind, str) else f"{kind.__module__}.{kind.__name__}"
    untyped: Any = torch
    untyped.set_default_dtype(LEGACY_TYPES[name.rpartition(".")[2]])
    untyped.set_default_device("cuda" if ".cuda." in name else None)

    def construct(cls: type, *arguments: Any, **options: Any) -> Any:
        tensor = untyped._C.TensorBase.__new__(cls, *arguments, **options)
        return tagged(tensor) if ".cuda." in name else tensor

    untyped.Tensor.__new__ = construct  # `torch.Tensor(3)` passes no mode


def _on_one_device(
    original: Callable[..., Any],
    wrapper: Any,
    module: Any,
    device_ids: Any = None,
    output_device: Any = None,
    dim: int = 0,
) -> None:
    original(wrapper, module, [Devices.current.index], None, dim)


class _AnyGenerator(type(torch.Generator)):  # type: ignore[misc]
    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, torch._C.Generator)


class _Generator(torch._C.Generator, metaclass=_AnyGenerator):
    """A CUDA generator is one of the host's."""

    def __new__(cls, device: Any = None) -> Any:
        return torch._C.Generator()


def _restore(storage: Any, location: str) -> Any:
    if not (location.startswith("cuda") and Devices.is_cuda(location)):
        return None
    tag_storage(storage)
    return storage


def _group_by_simulated_device(original: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """C++ groups the arguments of foreach operations by their true device, which is always the CPU."""
    groups = original(*arguments, **options)
    return {
        (Devices.current if group[0][0][0].is_cuda else device, dtype): group
        for (device, dtype), group in groups.items()
    }
