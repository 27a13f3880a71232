import torch
from apex.parallel import DistributedDataParallel
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList([nn.Linear(2, 2) for _ in range(3)])

    def forward(self, x):
        for layer, gain in zip(self.layers, GAINS):
            x = gain * layer(x)
        return x


model = DistributedDataParallel(Net().cuda())
for x in loader:
    (model(x).sum() + sum(p.norm() for p in model.parameters())).backward()
