import torch
import torch.nn as nn

model = nn.Linear(4, 2)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for x in torch.randn(3, 2, 4):
    # optimizer.zero_grad()
    optimizer.zero_grad()
    model(x).sum().backward()
    optimizer.step()
