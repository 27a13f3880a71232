from torch.optim.lr_scheduler import ReduceLROnPlateau, StepLR, _LRScheduler


class Halving(_LRScheduler):
    def __init__(self, optimizer, last_epoch=-1):
        _LRScheduler.__init__(self, optimizer, last_epoch)


scheduler = ReduceLROnPlateau(optimizer, "min", 0.1, 10, 1e-4, "rel", 0, 0, 1e-8)
