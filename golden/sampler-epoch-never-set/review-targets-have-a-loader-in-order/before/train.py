import torch
from torch.utils.data import DataLoader, DistributedSampler

loader = DataLoader(dataset, 4, sampler=DistributedSampler(dataset))
targets = DataLoader(torch.load("teacher.pt"), 4)
for epoch in range(10):
    for x, target in zip(loader, targets):
        (model(x) - target).pow(2).sum().backward()
