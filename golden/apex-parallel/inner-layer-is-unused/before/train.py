import torch.nn as nn
from apex.parallel import DistributedDataParallel as DDP


class Body(nn.Module):
    def __init__(self):
        super().__init__()
        self.a = nn.Linear(4, 4)
        self.fc = nn.Linear(4, 1000)

    def forward(self, x):
        return self.a(x)


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = Body()

    def forward(self, x):
        return self.body(x)


model = DDP(Net().cuda())
