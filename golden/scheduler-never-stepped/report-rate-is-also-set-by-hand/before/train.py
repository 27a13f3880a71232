import torch
import torch.nn as nn
import torch.nn.functional as F
from torch.optim.lr_scheduler import StepLR
from data import Net, train_loader
def train(model, loader, optimizer):
    model.train()
    for x, y in loader:
        optimizer.zero_grad()
        loss = F.cross_entropy(model(x), y)
        loss.backward()
        optimizer.step()
    return loss.item()
model = Net()
criterion = nn.CrossEntropyLoss()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
scheduler = StepLR(optimizer, 3)
def adjust(optimizer, epoch):
    for g in optimizer.param_groups:
        g.update(lr=0.1 * 0.5 ** epoch)
for epoch in range(20):
    adjust(optimizer, epoch)
    train(model, train_loader, optimizer)
