import torch
import torch.nn.functional as F
from torch.optim import lr_scheduler

from data import loader, model, val_loader

optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
options = {"patience": 2}
if model.is_classifier:
    options["mode"] = "max"
scheduler = lr_scheduler.ReduceLROnPlateau(optimizer, **options)
for epoch in range(10):
    for x, y in loader:
        optimizer.zero_grad()
        F.mse_loss(model(x), y).backward()
        optimizer.step()
    with torch.no_grad():
        x, y = next(iter(val_loader))
        val_loss = F.l1_loss(model(x), y)
        val_acc = (model(x).argmax(1) == y).float().mean()
