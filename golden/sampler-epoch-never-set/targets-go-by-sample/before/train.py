import torch
from torch.utils.data import DataLoader, DistributedSampler

sampler = DistributedSampler(dataset)
loader = DataLoader(dataset, 4, sampler=sampler)
targets = torch.load("teacher.pt")
for epoch in range(10):
    for i, (x, index) in enumerate(loader):
        optimizer.param_groups[0]["lr"] = rates[i]
        weight = ramp[epoch * len(loader) + i]
        (weight * (model(x) - targets[index])).pow(2).sum().backward()
