import numpy as np
import torch
import torch.nn.functional as F
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("offsets", torch.from_numpy(np.sin(np.linspace(0, 1, 6))).float())
        self.head = nn.Linear(6, 4)

    def forward(self, x):
        return self.head(x + self.offsets)


torch.manual_seed(0)
batches = torch.randn(4, 16, 6).cuda()
model = Net().cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
scaler = torch.cuda.amp.GradScaler()
for x in batches:
    with torch.cuda.amp.autocast():
        loss = model(x).pow(2).mean()
    optimizer.zero_grad()
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update()
