import torch
from apex.parallel import DistributedDataParallel
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList([nn.Linear(2, 2) for _ in range(2)])

    def forward(self, x):
        penalty = self.layers[1](x).sum()
        self.penalty = penalty
        return self.layers[0](x)


model = DistributedDataParallel(Net().cuda())
for x in loader:
    (model(x).sum() + model.module.penalty).backward()
