from torch.optim.lr_scheduler import ReduceLROnPlateau, StepLR, _LRScheduler


scheduler = StepLR(optimizer, 3, verbose=True)
if scheduler.verbose:
    print(scheduler.get_last_lr())
