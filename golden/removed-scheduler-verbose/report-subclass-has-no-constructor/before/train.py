from torch.optim.lr_scheduler import ReduceLROnPlateau, StepLR, _LRScheduler


class Loud(StepLR):
    def describe(self):
        return self.verbose


scheduler = Loud(optimizer, 3, verbose=True)
