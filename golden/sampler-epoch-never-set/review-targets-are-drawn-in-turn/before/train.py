import torch
from torch.utils.data import DataLoader, DistributedSampler

sampler = DistributedSampler(dataset)
loader = DataLoader(dataset, 4, sampler=sampler)
targets = [teacher(x).detach() for x in loader]
for epoch in range(10):
    rest = iter(targets)
    for x in loader:
        (model(x) - next(rest)).pow(2).sum().backward()
