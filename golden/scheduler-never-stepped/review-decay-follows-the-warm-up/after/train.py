import torch
import torch.nn.functional as F
from torch.optim import lr_scheduler
from torch.utils.data import DataLoader

from data import dataset, model

loader = DataLoader(dataset, batch_size=16)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
WARM_EPOCHS = 1
span = WARM_EPOCHS * len(loader)
warm_up = lr_scheduler.LambdaLR(optimizer, lambda n: n / span)
decay = lr_scheduler.MultiStepLR(optimizer, [5, 8])
for epoch in range(10):
    for x, y in loader:
        optimizer.zero_grad()
        F.mse_loss(model(x), y).backward()
        optimizer.step()
        if warm_up.last_epoch < span:
            warm_up.step()
    if epoch >= WARM_EPOCHS:
        decay.step()
