import torch
from torch import nn

model = nn.Linear(1, 1)
for p in model.parameters():
    p.requires_grad = False
(model.module if hasattr(model, "module") else model).requires_grad_(True)
opt = torch.optim.SGD(model.parameters(), lr=0.1)
for x, y in loader:
    opt.zero_grad()
    loss = (model(x) - y).pow(2).mean()
    loss.backward()
    opt.step()
