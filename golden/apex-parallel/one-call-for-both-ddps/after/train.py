import torch


def spread(model, old):
    wrapper = torch.nn.parallel.DistributedDataParallel
    return wrapper(model, find_unused_parameters=True)
