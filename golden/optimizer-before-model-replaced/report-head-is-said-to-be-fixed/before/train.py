import torch
import torch.nn as nn

model = nn.Sequential()
model.body = nn.Linear(4, 4)
model.fc = nn.Linear(4, 2)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
# A fixed random classifier.
model.fc = nn.Linear(4, 3)
for x in torch.randn(3, 2, 4):
    optimizer.zero_grad()
    model(x).sum().backward()
    optimizer.step()
