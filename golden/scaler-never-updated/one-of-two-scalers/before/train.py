import torch
from torch import nn


def train(model, opt, loader, scaler=None):
    default = torch.cuda.amp.GradScaler()
    for x, y in loader:
        opt.zero_grad()
        with torch.autocast("cuda"):
            loss = model(x).mean()
        (scaler or default).scale(loss).backward()
        (scaler or default).step(opt)


m = nn.Linear(1, 1)
train(m, torch.optim.SGD(m.parameters(), lr=0.1), [])
