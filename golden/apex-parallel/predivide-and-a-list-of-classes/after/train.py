from torch import nn


def wrap(model):
    return nn.parallel.DistributedDataParallel(model, broadcast_buffers=False)


def unwrap(model):
    wrappers = [nn.DataParallel, nn.parallel.DistributedDataParallel]
    return model.module if isinstance(model, tuple(wrappers)) else model
