import torch
def make(optimizer):
    return torch.optim.lr_scheduler.StepLR(optimizer, 3)
