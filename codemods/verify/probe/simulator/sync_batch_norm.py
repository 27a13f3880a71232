"""SyncBatchNorm across processes, whose kernels exist for CUDA alone."""

from __future__ import annotations

from typing import Any

import torch
from torch.distributed.nn.functional import all_reduce


class _Synchronised:
    @staticmethod
    def apply(
        batch: Any,
        weight: Any,
        bias: Any,
        running_mean: Any,
        running_var: Any,
        eps: float,
        momentum: float,
        group: Any,
        _size: int,
    ) -> Any:
        values = batch.float().transpose(0, 1).flatten(1)
        sums = torch.stack([values.sum(1), values.square().sum(1), torch.ones_like(values).sum(1)])
        untyped: Any = all_reduce
        total, squares, count = untyped(sums, group=group)
        mean = total / count
        variance = (squares / count - mean.square()).clamp_min(0)
        if running_mean is not None:
            with torch.no_grad():
                running_mean.lerp_(mean, momentum)
                running_var.lerp_(variance * count / (count - 1), momentum)
        shape = (1, -1, *[1] * (batch.dim() - 2))
        result = (batch - mean.view(shape)) * (variance + eps).rsqrt().view(shape)
        result = result if weight is None else result * weight.view(shape)
        return (result if bias is None else result + bias.view(shape)).to(batch.dtype)


def install() -> None:
    vars(torch.nn.modules.batchnorm)["sync_batch_norm"] = _Synchronised
