"""Which side a tensor is on, and the methods that move it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch

from .namespace import LEGACY_TYPES, Devices

CPU = torch.device("cpu")
_TAG = "_is_on_simulated_device"
_C: Any = torch._C
_Base = _C.TensorBase


def _storage(tensor: torch.Tensor) -> Any:
    while _C._functorch.is_functorch_wrapped_tensor(tensor):
        tensor = _C._functorch.get_unwrapped(tensor)
    return _Base.untyped_storage(tensor._values() if tensor.is_sparse else tensor)


def is_on_device(tensor: torch.Tensor) -> bool:
    return is_tagged(_storage(tensor))


def is_tagged(storage: Any) -> bool:
    return getattr(storage, _TAG, False)


def tag_storage(storage: Any) -> None:
    setattr(getattr(storage, "_untyped_storage", storage), _TAG, True)


def tensors_in(items: Iterable[Any]) -> Iterator[torch.Tensor]:
    for item in items:
        if isinstance(item, torch.Tensor):
            yield item
        elif isinstance(item, (list, tuple)):
            yield from tensors_in(item)


def tagged(result: Any, host_inputs: Iterable[torch.Tensor] = ()) -> Any:
    """Puts every tensor in the result on the device, unless it aliases a host input."""
    for tensor in tensors_in([result]):
        storage = _storage(tensor)
        if not any(storage is _storage(given) for given in host_inputs):
            tag_storage(storage)
    return result


def with_devices_named(
    arguments: tuple[Any, ...], options: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """A bare number means "the accelerator", and C++ knows that there is none."""
    if arguments and type(arguments[0]) is int:
        arguments = (f"cuda:{arguments[0]}", *arguments[1:])
    if type(options.get("device")) is int:
        options = {**options, "device": f"cuda:{options['device']}"}
    return arguments, options


def moved(
    tensor: torch.Tensor, to_device: bool, dtype: Any = None, copy: bool = False, memory_format: Any = None
) -> Any:
    copy = copy or to_device != is_on_device(tensor)
    result = _Base.to(
        tensor, dtype=dtype or tensor.dtype, copy=copy, memory_format=memory_format or torch.preserve_format
    )
    return tagged(result) if to_device else result


def _to(tensor: torch.Tensor, *arguments: Any, copy: bool = False, **options: Any) -> Any:
    arguments, options = with_devices_named(arguments, options)
    device, dtype, _, memory_format = _C._nn._parse_to(*arguments, **options)
    if arguments and isinstance(arguments[0], torch.Tensor):
        to_device = is_on_device(arguments[0])
    elif tensor.is_meta or (device is not None and device.type == "meta"):
        return _Base.to(tensor, *arguments, copy=copy, **options)
    else:
        to_device = is_on_device(tensor) if device is None else Devices.is_cuda(device)
    return moved(tensor, to_device, dtype, copy, memory_format)


def _type(tensor: torch.Tensor, dtype: Any = None, non_blocking: bool = False) -> Any:
    if dtype is None:
        name = _Base.type(tensor)
        return name.replace("torch.", "torch.cuda.") if is_on_device(tensor) else name
    if isinstance(dtype, torch.dtype):
        return moved(tensor, is_on_device(tensor), dtype)
    name = dtype if isinstance(dtype, str) else f"{dtype.__module__}.{dtype.__name__}"
    return moved(tensor, ".cuda." in name, LEGACY_TYPES.get(name.rpartition(".")[2], torch.float32))


def _cuda(
    tensor: torch.Tensor, device: Any = None, non_blocking: bool = False, memory_format: Any = None
) -> Any:
    return moved(tensor, Devices.is_cuda("cuda" if device is None else device), memory_format=memory_format)


METHODS: dict[str, Callable[..., Any]] = {
    "to": _to,
    "type": _type,
    "cuda": _cuda,
    "cpu": lambda tensor, memory_format=None: moved(tensor, False, memory_format=memory_format),
    "type_as": lambda tensor, other: moved(tensor, is_on_device(other), other.dtype),
    "get_device": lambda tensor: Devices.current.index if is_on_device(tensor) else -1,
    "pin_memory": lambda tensor, device=None: tensor.clone(),
}
