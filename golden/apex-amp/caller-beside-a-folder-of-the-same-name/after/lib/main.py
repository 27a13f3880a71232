import torch
from engine.loop import train_epoch


def main(loader):
    model = torch.nn.Linear(4, 1).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    scaler = torch.cuda.amp.GradScaler()
    train_epoch(model, optimizer, loader, scaler)
