import torch
from torch import nn
from torch.optim.lr_scheduler import StepLR
import torch.nn.functional as F

model = nn.Linear(4, 2)
loader = torch.utils.data.DataLoader(data)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
scheduler = StepLR(optimizer, 3)


class T:
    def __init__(self):
        self.lrs = scheduler.get_lr()
        print(self.lrs)

    def go(self):
        self.lrs *= 2


t = T()
t.go()
for epoch in range(10):
    for x, y in loader:
        optimizer.zero_grad()
        F.mse_loss(model(x), y).backward()
        optimizer.step()
    scheduler.step()
