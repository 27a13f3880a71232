import torch
import torch.nn.functional as F
from torch.optim import lr_scheduler

from data import loader, model, val_loader

optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
scheduler = lr_scheduler.ReduceLROnPlateau(optimizer)
options = {}
options["reduction"] = "none"
for epoch in range(10):
    for x, y in loader:
        optimizer.zero_grad()
        F.mse_loss(model(x), y).backward()
        optimizer.step()
    with torch.no_grad():
        x, y = next(iter(val_loader))
        val_loss = F.l1_loss(model(x), y, **options)
