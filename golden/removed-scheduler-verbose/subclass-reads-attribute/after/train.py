from torch.optim.lr_scheduler import ReduceLROnPlateau, StepLR, _LRScheduler


class Halving(_LRScheduler):
    def __init__(self, optimizer, last_epoch=-1, verbose=False):
        self.verbose = verbose
        super().__init__(optimizer, last_epoch)

    def get_lr(self):
        if self.verbose:
            print("halving")
        return [base * 0.5**self.last_epoch for base in self.base_lrs]


class Thirds(StepLR):
    def __init__(self, optimizer, loud):
        self.verbose = loud
        StepLR.__init__(self, optimizer, 3, 0.1, -1)

    def step(self):
        print(getattr(self, "verbose"))


class Patient(ReduceLROnPlateau):
    def __init__(self, optimizer, loud):
        self.verbose = loud
        super().__init__(optimizer, "min", 0.1, 10, 1e-4, "rel", 0, 0, 1e-8)


class Chatty(Patient):
    def report(self):
        return self.verbose
