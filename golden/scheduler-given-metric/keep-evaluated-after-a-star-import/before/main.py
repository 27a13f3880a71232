import sys, torch
from trainers import *


def run(args, model, loader):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer)
    eval(args.trainer)(model, optimizer, plateau).fit(loader)
