from torch.optim.lr_scheduler import ReduceLROnPlateau, StepLR, _LRScheduler


class Halving(_LRScheduler):
    def __init__(self, optimizer, verbose="deprecated"):
        super().__init__(optimizer, -1, verbose)

    def describe(self):
        return self.verbose


scheduler = Halving(optimizer)
