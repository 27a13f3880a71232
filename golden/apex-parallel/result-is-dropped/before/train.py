import torch
import torch.nn as nn
from apex.parallel import DistributedDataParallel as DDP


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.a = nn.Linear(4, 4)
        self.aux = nn.Linear(4, 2)

    def forward(self, x):
        return self.a(x), self.aux(x)


model = DDP(Net().cuda())
out, _ = model(torch.ones(4))
out.sum().backward()
