"""The function mode through which every torch call passes."""

from __future__ import annotations

import re
import threading
from collections.abc import Callable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils import _device
from torch.utils._pytree import tree_map_only

from . import autocast
from .namespace import Devices
from .placement import CPU, METHODS, is_on_device, moved, tagged, tensors_in, with_devices_named

_PROPERTIES = {"is_cuda": True, "is_cpu": False}
_NO_CPU_KERNEL = re.compile(r"not implemented for '(Half|BFloat16)'")
_NO_CUDA_KERNEL = re.compile(
    r"linalg|cholesky|svd|inverse|det$|lu_|qr|eig|solve|fft|[cp]dist|ctc_loss|histc|quantile"
)
# These take tensors from both sides, and the result lives where the first one does.
_CROSSING = frozenset(
    {"copy_", "_foreach_copy_", "expand_as", "view_as", "reshape_as", "resize_as_", "set_", "is_set_to"}
    | {"is_same_size", "_has_compatible_shallow_copy_type", "module_load", "ctc_loss", "tensor_split"}
    | {"new_tensor", "__deepcopy__"}
)
_REFUSE_HOST_SCALARS = frozenset({"cat", "concat", "stack", "hstack", "vstack"})
_INDIFFERENT = frozenset(
    {"_parse_to", "device", "backward", "__reduce_ex__", "_make_subclass", "__hash__", "__len__", "__set__"}
    | {"dim", "size", "numel", "is_floating_point", "is_complex", "item"}
)
_CONVERTERS = frozenset({"tensor", "as_tensor", "asarray"})

_Arguments = tuple[Any, ...]
_Options = dict[str, Any]
state = threading.local()


class SimulatedCuda(TorchFunctionMode):
    def __torch_function__(
        self, func: Any, types: Any, args: _Arguments = (), kwargs: _Options | None = None
    ) -> Any:
        options = kwargs or {}
        name = getattr(func, "__name__", "")
        if name == "__get__":
            return _read_property(func, args[0])
        if name in METHODS:
            return METHODS[name](*args, **options)
        if name in ("device", "_parse_to"):
            args, options = with_devices_named(args, options)
        if name in _INDIFFERENT:
            return func(*args, **options)
        if name == "grad":  # torch.autograd.grad
            pairs = zip(func(*args, **options), tensors_in(args[1:2]))
            return tuple(tagged(gradient) if is_on_device(given) else gradient for gradient, given in pairs)
        # torch applies its default device below this mode.
        if (
            _device.CURRENT_DEVICE
            and options.get("device") is None
            and func in _device._device_constructors()
        ):
            options = {**options, "device": _device.CURRENT_DEVICE}
        tensors = list(tensors_in([*args, *options.values()]))
        if options.get("device") is not None:
            return _create(func, name, args, options, has_inputs=bool(tensors))
        if not any(map(is_on_device, tensors)):
            return func(*args, **options)
        return _run_on_device(func, name, args, options, tensors)


def _read_property(getter: Any, tensor: torch.Tensor) -> Any:
    name, value = getattr(getter.__self__, "__name__", ""), getter(tensor)
    if (name == "device" or name in _PROPERTIES) and is_on_device(tensor):
        return _PROPERTIES.get(name, Devices.current)
    # The autograd engine makes untagged gradients; they live where their owner does.
    return tagged(value) if name in ("grad", "_grad") and is_on_device(tensor) else value


def _create(
    func: Callable[..., Any], name: str, args: _Arguments, options: _Options, *, has_inputs: bool
) -> Any:
    to_device = Devices.is_cuda(options["device"])
    result = func(*args, **({**options, "device": CPU} if to_device else options))
    if name in _CONVERTERS and (to_device or is_on_device(result)):
        return tagged(result) if has_inputs and name == "tensor" else moved(result, to_device)
    return tagged(result) if to_device else result


def _run_on_device(
    func: Callable[..., Any], name: str, args: _Arguments, options: _Options, tensors: list[torch.Tensor]
) -> Any:
    if name in ("numpy", "__array__"):
        if options.get("force"):
            return args[0].detach().clone().numpy()
        raise TypeError("can't convert cuda:0 device type tensor to numpy. Use Tensor.cpu() first.")
    if name in ("_pack_padded_sequence", "_pad_packed_sequence"):
        if is_on_device(args[1]):
            raise RuntimeError("'lengths' argument should be a 1D CPU int64 tensor")
        data, sizes = func(*args, **options)
        return tagged(data), sizes
    host = [tensor for tensor in tensors if not is_on_device(tensor)]
    if host and name not in _CROSSING and not getattr(state, "is_in_backward", False):
        _check_mixing(name, args, options, host)
    with autocast.for_device_call():
        try:
            result = func(*args, **options)
        except RuntimeError as error:
            missing = _NO_CPU_KERNEL.search(str(error))
            if not missing or _NO_CUDA_KERNEL.search(name):
                raise
            result = _through_float32(
                torch.float16 if missing[1] == "Half" else torch.bfloat16, func, args, options
            )
    is_from_list = name in _CONVERTERS and not isinstance(args[0], torch.Tensor)
    follows_host = (name in _CROSSING or name == "__getitem__") and not is_on_device(tensors[0])
    return result if is_from_list or follows_host else tagged(result, host)


def _through_float32(
    dtype: torch.dtype, func: Callable[..., Any], args: _Arguments, options: _Options
) -> Any:
    """Runs an operation that has a kernel for this type on CUDA, and none on the CPU."""

    def cast(old: torch.dtype, new: torch.dtype, tree: Any) -> Any:
        return tree_map_only(
            torch.Tensor, lambda tensor: tensor.to(new) if tensor.dtype == old else tensor, tree
        )

    wide_args, wide_options = cast(dtype, torch.float32, (args, options))
    result = func(*wide_args, **wide_options)
    return args[0].copy_(result) if result is wide_args[0] else cast(torch.float32, dtype, result)


def _check_mixing(name: str, args: _Arguments, options: _Options, host: list[torch.Tensor]) -> None:
    """Raise what CUDA raises when device tensors meet these host tensors."""
    if name in ("__getitem__", "__setitem__"):
        indexes = [index for index in tensors_in(args[1:2]) if index.dim()]
        if not is_on_device(args[0]) and any(map(is_on_device, indexes)):
            raise RuntimeError(
                "indices should be either on cpu or on the same device as the indexed tensor (cpu)"
            )
        values = (value for value in tensors_in(args[2:]) if indexes and value.dim())
        is_mixed = any(is_on_device(value) != is_on_device(args[0]) for value in values)
    else:
        if name in autocast.RNNS:
            host = [tensor for tensor in host if tensor.is_floating_point()]  # batch sizes stay on the host
        is_in_place = (name.endswith("_") and not name.endswith("__")) or name.startswith("__i")
        written = args[0] if is_in_place and args else options.get("out")
        is_mixed = any(tensor.dim() or tensor is written or name in _REFUSE_HOST_SCALARS for tensor in host)
    if is_mixed:
        raise RuntimeError(
            f"Expected all tensors to be on the same device, but found cuda:0 and cpu (in {name})"
        )
