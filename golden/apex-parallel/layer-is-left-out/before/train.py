import torch
from apex.parallel import DistributedDataParallel
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Linear(3, 3)
        self.head = nn.Linear(3, 1)

    def forward(self, x):
        return self.body(x)


model = DistributedDataParallel(Net())
