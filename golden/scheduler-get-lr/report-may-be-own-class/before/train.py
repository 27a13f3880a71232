import torch
from torch.optim.lr_scheduler import LRScheduler, StepLR
import os


class Flat(LRScheduler):
    def get_lr(self):
        return self.base_lrs


model = torch.nn.Linear(2, 1)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
scheduler = Flat(optimizer) if os.getenv("FLAT") else StepLR(optimizer, 2)
for epoch in range(4):
    optimizer.zero_grad()
    loss = model(torch.ones(2)).square().sum()
    loss.backward()
    optimizer.step()
    scheduler.step()
    print(scheduler.get_lr()[0])
