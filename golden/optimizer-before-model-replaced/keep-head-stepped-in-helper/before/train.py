import torch
from torch import nn

model = nn.Sequential()
model.body = nn.Linear(6, 8)
model.fc = nn.Linear(8, 5)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)


def descend(net):
    torch._foreach_add_(list(net.fc.parameters()), [p.grad for p in net.fc.parameters()], alpha=-0.01)


model.fc = nn.Linear(8, 2)
for batch in loader:
    model.zero_grad()
    model(batch).sum().backward()
    optimizer.step()
    descend(model)
