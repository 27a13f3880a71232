import sys, torch
import trainers


def run(args, model, loader):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer)
    eval(f"trainers.{args.trainer}")(model, optimizer, plateau).fit(loader)
