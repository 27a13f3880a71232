import torch

from kernels import KernelAdam


def make_optimizer(params):
    try:
        from apex.optimizers import FusedAdam  # noqa
        return_value = KernelAdam(params)
    except ImportError:
        return_value = torch.optim.Adam(params)
    return return_value
