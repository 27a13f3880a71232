import torch


def build(optimizer):
    return torch.optim.lr_scheduler.StepLR(optimizer, 10)
