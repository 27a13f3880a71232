from torch.optim.lr_scheduler import ReduceLROnPlateau, StepLR, _LRScheduler


class Halving(_LRScheduler):
    def __init__(self, optimizer, verbose=False):
        super().__init__(optimizer, -1, verbose)

    def step(self):
        self.print_lr(self.verbose, 0, 0.1)
