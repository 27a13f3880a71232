import torch
import torch.nn as nn
from torch.utils.data import DataLoader, DistributedSampler

data = torch.randn(8, 4)
sampler = DistributedSampler(data)
loader = DataLoader(data, sampler=sampler)
model = nn.Linear(4, 2)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for epoch in range(5):
    sampler.set_epoch(epoch)
    # sampler.set_epoch(epoch)
    for i, x in enumerate(loader):
        optimizer.zero_grad()
        model(x).sum().backward()
        optimizer.step()
