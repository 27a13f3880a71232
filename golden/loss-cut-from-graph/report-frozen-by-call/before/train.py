import torch
from torch import nn

model = nn.Linear(4, 1)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for batch in torch.randn(8, 6, 4):
    optimizer.zero_grad()
    loss = model(batch).square().mean()
    loss = loss.detach().requires_grad_(False)
    loss.backward()
    optimizer.step()
