import torch
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Linear(3, 3)
        self.head = nn.Linear(3, 1)
        self.body.requires_grad_(False)

    def forward(self, x):
        return self.head(self.body(x))


model = nn.parallel.DistributedDataParallel(Net(), broadcast_buffers=False)
