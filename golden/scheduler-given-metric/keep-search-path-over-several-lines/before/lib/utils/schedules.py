import torch


def build(optimizer):
    return torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer)
