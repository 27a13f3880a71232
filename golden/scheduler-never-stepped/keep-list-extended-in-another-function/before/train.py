import torch
from torch import nn
from torch.optim.lr_scheduler import StepLR
import torch.nn.functional as F

model = nn.Linear(4, 2)
loader = torch.utils.data.DataLoader(data)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
scheduler = StepLR(optimizer, 3)
hooks = [scheduler]


def end():
    global hooks
    hooks += [Ema()]
    for h in hooks:
        h.step()


for epoch in range(10):
    for x, y in loader:
        optimizer.zero_grad()
        F.mse_loss(model(x), y).backward()
        optimizer.step()
    end()
