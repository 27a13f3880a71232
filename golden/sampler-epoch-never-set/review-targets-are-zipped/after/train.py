import torch
from torch.utils.data import DataLoader, DistributedSampler

sampler = DistributedSampler(dataset)
loader = DataLoader(dataset, 4, sampler=sampler)
targets = [teacher(x).detach() for x in loader]
for epoch in range(10):
    sampler.set_epoch(epoch)
    for x, target in zip(loader, targets):
        (model(x) - target).pow(2).sum().backward()
