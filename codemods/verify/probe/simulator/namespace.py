"""`torch.cuda` as it answers on a machine with one GPU."""

from __future__ import annotations

import time
import types
from collections.abc import Callable
from typing import Any, NoReturn

import torch

LEGACY_TYPES = {
    "FloatTensor": torch.float32,
    "DoubleTensor": torch.float64,
    "HalfTensor": torch.float16,
    "BFloat16Tensor": torch.bfloat16,
    "LongTensor": torch.int64,
    "IntTensor": torch.int32,
    "ShortTensor": torch.int16,
    "CharTensor": torch.int8,
    "ByteTensor": torch.uint8,
    "BoolTensor": torch.bool,
}
_MEMORY = 16 << 30


class Unsupported(BaseException):
    """The simulator cannot answer. Not an Exception, so that scripts do not swallow it."""


class _Stream:
    """Also stands in for events and device contexts: everything here happens at once and in order."""

    def __init__(self, *_: Any, **__: Any) -> None:
        self._time = 0.0

    def __enter__(self) -> None:
        return None

    def __exit__(self, *_: object) -> None:
        return None

    def record(self, stream: Any = None) -> None:
        self._time = time.perf_counter()

    def elapsed_time(self, end: _Stream) -> float:
        return (end._time - self._time) * 1e3

    def synchronize(self, other: Any = None) -> None:
        return None

    wait_stream = wait_event = is_capturing = synchronize


class _LegacyType(type):
    """`torch.cuda.FloatTensor` and its kin."""

    host: Any

    def __call__(cls, *arguments: Any, **options: Any) -> Any:
        return cls.host(*arguments, **options).cuda()

    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, cls.host) and instance.is_cuda


def _always(answer: Any) -> Callable[..., Any]:
    return lambda *_, **__: answer


def _refuse() -> NoReturn:
    raise Unsupported("the script makes a CUDA call that the simulator does not have")


def install() -> None:
    properties = types.SimpleNamespace(
        name="Simulated GPU", major=8, minor=0, total_memory=_MEMORY, multi_processor_count=1
    )
    answers: dict[str, Any] = {
        **dict.fromkeys(("is_available", "is_initialized", "is_bf16_supported"), True),
        **dict.fromkeys(
            ("memory_allocated", "max_memory_allocated", "memory_reserved", "max_memory_reserved"), 0
        ),
        **dict.fromkeys(("init", "set_device", "synchronize", "empty_cache", "reset_peak_memory_stats")),
        **dict.fromkeys(("manual_seed", "manual_seed_all")),
        **dict.fromkeys(("current_stream", "default_stream"), _Stream()),
        "device_count": 1,
        "current_device": 0,
        "get_device_name": properties.name,
        "get_device_capability": (properties.major, properties.minor),
        "get_device_properties": properties,
        "is_current_stream_capturing": False,
        "mem_get_info": (_MEMORY, _MEMORY),
    }
    cuda = vars(torch.cuda)
    cuda.update({name: _always(answer) for name, answer in answers.items()})
    # accelerate asks `torch.accelerator`, and quietly trains on the CPU if that says no.
    answers.update(current_accelerator=torch.device("cuda"), current_device_index=0, set_device_index=None)
    accelerator = vars(getattr(torch, "accelerator", types.SimpleNamespace()))
    accelerator.update({name: _always(answer) for name, answer in answers.items() if name in accelerator})
    cuda.update(dict.fromkeys(("Stream", "Event", "stream", "device", "device_of"), _Stream))
    # Host and device share one random generator.
    cuda["get_rng_state"] = lambda device=None: torch.get_rng_state()
    cuda["set_rng_state"] = lambda state, device=None: torch.set_rng_state(state)
    cuda["get_rng_state_all"] = lambda: [torch.get_rng_state()]
    cuda["set_rng_state_all"] = lambda states: torch.set_rng_state(states[0])
    cuda["_initialized"] = True  # torch.utils.checkpoint reads this directly
    cuda["_lazy_init"] = _refuse
    for name, dtype in LEGACY_TYPES.items():
        members = {"host": getattr(torch, name), "dtype": dtype, "is_cuda": True, "__module__": "torch.cuda"}
        cuda[name] = _LegacyType(name, (), members)
    # A CUDA build of torch has cuDNN even without a GPU, and RNNs would hand it their weights.
    vars(torch.backends.cudnn)["is_acceptable"] = _always(False)
    # Compiled code would bypass the mode, so it runs eagerly.
    vars(torch)["compile"] = lambda model=None, **_: (lambda function: function) if model is None else model
    vars(torch.jit._state)["disable"]()
