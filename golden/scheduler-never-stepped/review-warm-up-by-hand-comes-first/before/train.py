import torch
import torch.nn.functional as F
from torch.optim import lr_scheduler
from torch.utils.data import DataLoader

from data import dataset, model

loader = DataLoader(dataset, batch_size=16)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
WARMUP = 2
scheduler = lr_scheduler.MultiStepLR(optimizer, [5, 8])
for epoch in range(10):
    if epoch < WARMUP:
        optimizer.param_groups[0]["lr"] = 0.05 * (epoch + 1)
    for x, y in loader:
        optimizer.zero_grad()
        F.mse_loss(model(x), y).backward()
        optimizer.step()
