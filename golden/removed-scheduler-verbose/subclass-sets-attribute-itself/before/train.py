from torch.optim.lr_scheduler import ReduceLROnPlateau, StepLR, _LRScheduler


class Halving(_LRScheduler):
    def __init__(self, optimizer, verbose=False):
        self.verbose = verbose
        super().__init__(optimizer, verbose=verbose)

    def describe(self):
        return self.verbose
