import torch

import trainers


def build(module, name, *parts):
    return getattr(module, name)(*parts)


def run(args, model, loader):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer)
    build(trainers, args.trainer, model, optimizer, plateau).fit(loader)
