import apex
import torch


def spread(model, old):
    wrapper = apex.parallel.DistributedDataParallel if old else torch.nn.parallel.DistributedDataParallel
    return wrapper(model)


def train(model, old, loader):
    model = spread(model, old)
    for x in loader:
        model(x).sum().backward()
