import torch
import torch.nn.functional as F
from torch.optim import lr_scheduler
from torch.utils.data import DataLoader

from data import dataset, model

loader = DataLoader(dataset, batch_size=16)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
first = lr_scheduler.LinearLR(optimizer, total_iters=len(loader))
second = lr_scheduler.OneCycleLR(optimizer, 0.1, 8 * len(loader))
scheduler = lr_scheduler.SequentialLR(optimizer, [first, second], [len(loader)])
for epoch in range(10):
    for x, y in loader:
        optimizer.zero_grad()
        F.mse_loss(model(x), y).backward()
        optimizer.step()
