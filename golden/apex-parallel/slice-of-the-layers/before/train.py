import torch.nn as nn
from apex.parallel import DistributedDataParallel as DDP


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = nn.ModuleList(nn.Linear(4, 4) for _ in range(4))

    def forward(self, x):
        for block in self.blocks[:2]:
            x = block(x)
        return x


model = DDP(Net().cuda())
