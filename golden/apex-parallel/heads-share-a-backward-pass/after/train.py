import torch
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList([nn.Linear(2, 2) for _ in range(3)])

    def forward(self, x, task):
        return self.layers[task](x)


model = nn.parallel.DistributedDataParallel(Net().cuda(), broadcast_buffers=False)
for x in loader:
    sum(model(x, task).sum() for task in range(3)).backward()
