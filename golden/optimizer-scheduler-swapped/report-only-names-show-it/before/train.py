import torch
import torch.nn.functional as F
from torch.optim import lr_scheduler
from torch.utils.data import DataLoader
from vendor import register

from data import dataset, model

loader = DataLoader(dataset, batch_size=16)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
scheduler = lr_scheduler.CosineAnnealingLR(optimizer, 10)
def fit(optimizer, scheduler):
    register([optimizer, scheduler])
    for epoch in range(10):
        for x, y in loader:
            F.mse_loss(model(x), y).backward()
            optimizer.step()
        scheduler.step()
fit(scheduler, optimizer)
