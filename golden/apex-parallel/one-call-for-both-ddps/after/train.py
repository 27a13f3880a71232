import torch


def spread(model, old):
    wrapper = torch.nn.parallel.DistributedDataParallel
    return wrapper(model)
