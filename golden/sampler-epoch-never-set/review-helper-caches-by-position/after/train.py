import torch
from torch.utils.data import DataLoader, DistributedSampler

sampler = DistributedSampler(dataset)
loader = DataLoader(dataset, 4, sampler=sampler)
cache = {}


def target_of(key, x):
    if key not in cache:
        cache[key] = teacher(x).detach()
    return cache[key]


for epoch in range(10):
    sampler.set_epoch(epoch)
    done = 0
    for x in loader:
        (model(x) - target_of(done, x)).pow(2).sum().backward()
        done += 1
