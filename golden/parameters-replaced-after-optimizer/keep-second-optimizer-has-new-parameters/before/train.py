import torch
from torch import nn

model = nn.Sequential()
model.body = nn.Linear(6, 8)
model.fc = nn.Linear(8, 5)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
model.load_state_dict(torch.load("start.pt"), assign=True)
second = torch.optim.Adam(model.fc.parameters())
for batch in loader:
    model.zero_grad()
    model(batch).sum().backward()
    optimizer.step()
    second.step()
