import torch
from torch import nn
from torch.utils.checkpoint import checkpoint


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Linear(3, 3)
        self.head = nn.Linear(3, 1)

    def forward(self, x):
        return checkpoint(self.head, self.body(x), use_reentrant=False)


model = nn.parallel.DistributedDataParallel(Net(), broadcast_buffers=False, find_unused_parameters=True)
