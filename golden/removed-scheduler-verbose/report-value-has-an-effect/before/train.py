from torch.optim.lr_scheduler import ReduceLROnPlateau, StepLR, _LRScheduler


scheduler = StepLR(optimizer, 3, verbose=options.pop("verbose"))
