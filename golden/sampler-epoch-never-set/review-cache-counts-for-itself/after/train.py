from torch.utils.data import DataLoader, DistributedSampler


class Replay:
    def __init__(self, targets):
        self.targets, self.served = targets, -1

    def fetch(self):
        self.served += 1
        return self.targets[self.served % len(self.targets)]


loader = DataLoader(dataset, 4, sampler=DistributedSampler(dataset))
replay = Replay([teacher(x).detach() for x in loader])
for epoch in range(10):
    loader.sampler.set_epoch(epoch)
    for x in loader:
        (model(x) - replay.fetch()).pow(2).sum().backward()
