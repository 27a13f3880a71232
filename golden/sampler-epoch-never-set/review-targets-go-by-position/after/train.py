import torch
from torch.utils.data import DataLoader, DistributedSampler

sampler = DistributedSampler(dataset)
loader = DataLoader(dataset, 4, sampler=sampler)
targets = torch.load("teacher.pt")
for epoch in range(10):
    sampler.set_epoch(epoch)
    for i, x in enumerate(loader):
        (model(x) - targets[4 * i : 4 * i + 4]).pow(2).sum().backward()
