import numpy as np
import torch
import torch.nn.functional as F
from apex import amp
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("offsets", torch.from_numpy(np.sin(np.linspace(0, 1, 6))))
        self.head = nn.Linear(6, 4)

    def forward(self, x):
        return self.head(x + self.offsets)


torch.manual_seed(0)
batches = torch.randn(4, 16, 6).cuda()
model = Net().cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
model, optimizer = amp.initialize(model, optimizer, opt_level="O2")
for x in batches:
    loss = model(x).pow(2).mean()
    optimizer.zero_grad()
    with amp.scale_loss(loss, optimizer) as scaled:
        scaled.backward()
    optimizer.step()
