import torch
import torch.nn as nn
from torch.optim.lr_scheduler import OneCycleLR
from data import Net, train_loader
model = Net()
criterion = nn.CrossEntropyLoss()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
ACC = 4
scheduler = OneCycleLR(optimizer, 0.1, total_steps=3 * (len(train_loader) // ACC + 1))
for epoch in range(3):
    for i, (x, y) in enumerate(train_loader):
        criterion(model(x), y).backward()
        if (i + 1) % ACC == 0:
            optimizer.step()
            if scheduler.last_epoch < scheduler.total_steps:
                scheduler.step()
            optimizer.zero_grad()
        elif i + 1 == len(train_loader):
            optimizer.step()
            if scheduler.last_epoch < scheduler.total_steps:
                scheduler.step()
            optimizer.zero_grad()
