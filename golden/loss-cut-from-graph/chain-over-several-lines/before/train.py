import torch
from torch import nn
model = nn.Linear(1, 1)
opt = torch.optim.SGD(model.parameters(), lr=0.1)
for x, y in loader:
    opt.zero_grad()
    loss = (
        model(x)
        .mean()
    ).detach()
    loss.backward()
    opt.step()
