import torch.nn as nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = nn.ModuleList(nn.Linear(4, 4) for _ in range(4))

    def forward(self, x):
        for block in self.blocks[:2]:
            x = block(x)
        return x


model = nn.parallel.DistributedDataParallel(Net().cuda(), broadcast_buffers=False, find_unused_parameters=True)
