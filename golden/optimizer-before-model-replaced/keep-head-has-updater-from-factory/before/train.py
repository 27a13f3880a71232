from updaters import create
import torch
from torch import nn

model = nn.Sequential()
model.body = nn.Linear(6, 8)
model.fc = nn.Linear(8, 5)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
model.fc = nn.Linear(8, 2)
updater = create(model.fc, lr=0.01)
for batch in loader:
    model.zero_grad()
    model(batch).sum().backward()
    optimizer.step()
    updater.step()
