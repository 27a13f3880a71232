"""`torch.cuda` as it answers on a machine with GPUs."""

from __future__ import annotations

import time
import types
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NoReturn

import torch

from ..events import Unsupported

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
_NO_MEMORY = (
    "memory_allocated max_memory_allocated memory_reserved max_memory_reserved memory_cached"
    " max_memory_cached utilization"
)
_NO_EFFECT = (
    "init synchronize empty_cache ipc_collect manual_seed manual_seed_all seed seed_all set_stream"
    " set_sync_debug_mode reset_peak_memory_stats reset_accumulated_memory_stats reset_max_memory_allocated"
    " reset_max_memory_cached set_per_process_memory_fraction"
)


class Devices:
    """A process has one simulated device, which takes the number that the script chooses for its rank."""

    count = 1
    current = torch.device("cuda", 0)

    @classmethod
    def is_cuda(cls, device: Any) -> bool:
        device = torch.device("cuda", device) if isinstance(device, int) else torch.device(device)
        if device.type == "cuda" and (device.index or 0) >= cls.count:
            raise RuntimeError("CUDA error: invalid device ordinal")
        if device.type == "cuda" and device.index:
            cls.current = torch.device("cuda", device.index)
        return bool(device.type == "cuda")


class _Stream:
    """Also stands in for events and device contexts: everything here happens at once and in order."""

    cuda_stream = 0

    def __init__(self, *_: Any, **__: Any) -> None:
        self._time = 0.0

    @property
    def device(self) -> torch.device:
        return Devices.current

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

    wait = wait_stream = wait_event = is_capturing = synchronize

    def query(self) -> bool:
        return True

    def record_event(self, event: _Stream | None = None) -> _Stream:
        event = event or _Stream()
        event.record()
        return event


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


def _set_device(device: Any) -> None:
    if not isinstance(device, int) or device >= 0:
        Devices.is_cuda(device)


def install(count: int) -> None:
    Devices.count = count
    properties = types.SimpleNamespace(
        name="Simulated GPU", major=8, minor=0, total_memory=_MEMORY, multi_processor_count=1
    )
    answers: dict[str, Any] = {
        **dict.fromkeys(("is_available", "is_initialized", "is_bf16_supported"), True),
        **dict.fromkeys(_NO_MEMORY.split(), 0),
        **dict.fromkeys(_NO_EFFECT.split()),
        "memory_stats": defaultdict(int),
        **dict.fromkeys(("memory_summary", "list_gpu_processes"), ""),
        **dict.fromkeys(("current_stream", "default_stream"), _Stream()),
        "device_count": count,
        "initial_seed": 0,
        "get_device_name": properties.name,
        "get_device_capability": (properties.major, properties.minor),
        "get_device_properties": properties,
        "is_current_stream_capturing": False,
        "mem_get_info": (_MEMORY, _MEMORY),
    }
    functions = {name: _always(answer) for name, answer in answers.items()}
    functions.update(current_device=lambda: Devices.current.index, set_device=_set_device)
    cuda = vars(torch.cuda)
    cuda.update(functions)
    # accelerate asks `torch.accelerator`, and quietly trains on the CPU if that says no.
    functions.update(
        current_accelerator=_always(torch.device("cuda")),
        current_device_index=functions["current_device"],
        set_device_index=_set_device,
    )
    for module in (getattr(torch, "accelerator", properties), torch.cuda.memory, torch.cuda.random):
        vars(module).update({name: function for name, function in functions.items() if name in vars(module)})
    vars(torch.cuda.nvtx).update(
        dict.fromkeys(("range_push", "range_pop", "range_start", "range_end", "mark"), _always(0))
    )
    vars(torch.cuda.profiler).update(dict.fromkeys(("start", "stop"), _always(None)))
    cuda.update(dict.fromkeys(("Stream", "Event", "stream", "device", "device_of"), _Stream))
    # Host and device share one random generator.
    for module in (torch.cuda, torch.cuda.random):
        vars(module).update(
            get_rng_state=lambda device=None: torch.get_rng_state(),
            set_rng_state=lambda state, device=None: torch.set_rng_state(state),
            get_rng_state_all=lambda: [torch.get_rng_state()] * count,
            set_rng_state_all=lambda states: torch.set_rng_state(states[0]),
        )
    cuda["default_generators"] = (torch.default_generator,) * count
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
