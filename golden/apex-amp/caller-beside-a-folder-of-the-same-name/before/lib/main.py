import torch
from apex import amp
from engine.loop import train_epoch


def main(loader):
    model = torch.nn.Linear(4, 1).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    model, optimizer = amp.initialize(model, optimizer, opt_level="O1")
    train_epoch(model, optimizer, loader)
