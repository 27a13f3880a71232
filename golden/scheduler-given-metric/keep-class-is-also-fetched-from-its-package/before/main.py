import torch

import trainers as zoo


def run(args, model, loader):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer)
    chosen = zoo.__dict__[args.trainer]
    chosen(model, optimizer, scheduler=plateau).fit(loader)
