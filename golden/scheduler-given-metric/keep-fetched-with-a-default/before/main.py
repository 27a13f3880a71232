import sys, torch
import trainers


def run(args, model, loader):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer)
    cls = getattr(trainers, args.trainer, None) or trainers.Other
    cls(model, optimizer, plateau).fit(loader)
