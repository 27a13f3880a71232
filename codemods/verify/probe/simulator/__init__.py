"""A simulated CUDA device on CPU-only torch, with real numbers, device errors and CUDA's autocast policy.

Tensors stay plain CPU tensors. Being on the device is a tag on their storage, which views and parameters
share for free. One function mode rewrites device arguments, checks mixing and tags results.
"""

import importlib

from . import autocast, hooks, namespace, sync_batch_norm

_LIMITS = (
    "invalid device ordinal",
    "not compiled with CUDA",
    "NCCL",
    "without ATen_cuda",
    "'CUDA' backend",
    "dummy base class",
    "object has no attribute 'save'",  # TorchScript is off, so there is nothing to export
)


def install(count: int = 1) -> None:
    """Simulates a machine with `count` GPUs, for the whole process and for good."""
    importlib.import_module("torch._dynamo")  # it checks the real `torch.cuda` when first imported
    namespace.install(count)
    sync_batch_norm.install()
    autocast.install()
    hooks.install()


def is_its_limit(error_message: str) -> bool:
    """Whether the error comes of there being only one simulated device, not of the script."""
    return any(limit in error_message for limit in _LIMITS)
