import torch

from trainer import Trainer


def make(model):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    return Trainer(model, optimizer, torch.optim.lr_scheduler.StepLR(optimizer, 10))
