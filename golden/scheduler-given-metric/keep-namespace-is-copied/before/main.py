import sys, torch
import trainers

REG = dict(trainers.__dict__)


def run(args, model, loader):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer)
    REG[args.trainer](model, optimizer, plateau).fit(loader)
