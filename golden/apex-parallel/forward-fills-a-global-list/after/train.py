import torch
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList([nn.Linear(2, 2) for _ in range(2)])

    def forward(self, x):
        extra.append(self.layers[1](x).sum())
        return self.layers[0](x)


model = nn.parallel.DistributedDataParallel(Net().cuda(), broadcast_buffers=False)
extra = []
for x in loader:
    (model(x).sum() + extra.pop()).backward()
