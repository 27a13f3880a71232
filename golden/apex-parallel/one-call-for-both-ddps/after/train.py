import torch


def spread(model, old):
    wrapper = torch.nn.parallel.DistributedDataParallel
    return wrapper(model, find_unused_parameters=True)


def train(model, old, loader):
    model = spread(model, old)
    for x in loader:
        model(x).sum().backward()
