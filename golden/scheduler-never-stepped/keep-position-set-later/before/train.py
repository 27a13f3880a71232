import torch
import torch.nn.functional as F
from torch.optim import lr_scheduler

from data import loader, model, val_loader

optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for epoch in range(10):
    options = {"gamma": 0.5}
    options["last_epoch"] = epoch - 1
    scheduler = lr_scheduler.StepLR(optimizer, 2, **options)
    for x, y in loader:
        optimizer.zero_grad()
        F.mse_loss(model(x), y).backward()
        optimizer.step()
