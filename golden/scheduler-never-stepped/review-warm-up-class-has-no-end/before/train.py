import torch
import torch.nn.functional as F
from torch.optim import lr_scheduler
from torch.utils.data import DataLoader

from data import dataset, model

loader = DataLoader(dataset, batch_size=16)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
class WarmUp(lr_scheduler.LRScheduler):
    def __init__(self, optimizer, total_iters):
        self.total_iters = total_iters
        super().__init__(optimizer)
    def get_lr(self):
        return [base * self.last_epoch / (self.total_iters + 1e-8) for base in self.base_lrs]
scheduler = WarmUp(optimizer, len(loader))
for epoch in range(10):
    for x, y in loader:
        optimizer.zero_grad()
        F.mse_loss(model(x), y).backward()
        optimizer.step()
