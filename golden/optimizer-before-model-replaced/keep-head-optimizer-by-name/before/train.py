import torch
from torch import nn

model = nn.Sequential()
model.body = nn.Linear(6, 8)
model.fc = nn.Linear(8, 5)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
model.fc = nn.Linear(8, 2)
second = getattr(torch.optim, kind)([p for name, p in model.named_parameters() if name.startswith("fc")])
for batch in loader:
    model.zero_grad()
    model(batch).sum().backward()
    optimizer.step()
    second.step()
