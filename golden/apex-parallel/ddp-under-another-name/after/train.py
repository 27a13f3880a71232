import torch

Wrapper = torch.nn.parallel.DistributedDataParallel


def spread(model):
    return Wrapper(model, broadcast_buffers=False)
