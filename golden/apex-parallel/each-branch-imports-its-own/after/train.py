from torch import nn


def wrap(model, fp16):
    if fp16:
        model = nn.parallel.DistributedDataParallel(model, broadcast_buffers=False)
    else:
        from torch.nn.parallel import DistributedDataParallel

        model = DistributedDataParallel(model, device_ids=[0])
    return nn.Sequential(model)
