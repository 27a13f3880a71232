import torch
from torch.utils.checkpoint import checkpoint


class Net(torch.nn.Linear):
    def forward(self, x):
        return checkpoint(super().forward, x, use_reentrant=True)
