import torch
import torch.nn.functional as F
from torch.optim import lr_scheduler
from torch.utils.data import DataLoader

from data import dataset, model

loader = DataLoader(dataset, batch_size=16)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
class Decay(lr_scheduler.LRScheduler):
    def __init__(self, optimizer, length):
        self.length = length
        super().__init__(optimizer)
    def get_lr(self):
        if self.last_epoch >= self.length:
            raise ValueError("the schedule is over")
        return [base * 0.99**self.last_epoch for base in self.base_lrs]
scheduler = Decay(optimizer, 10 * len(loader))
for epoch in range(10):
    for x, y in loader:
        optimizer.zero_grad()
        F.mse_loss(model(x), y).backward()
        optimizer.step()
