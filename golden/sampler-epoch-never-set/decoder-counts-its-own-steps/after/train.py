import torch
from torch.utils.data import DataLoader
from torch.utils.data.distributed import DistributedSampler


class Decoder(torch.nn.Linear):
    def forward(self, frames):
        self.total = torch.zeros(2)
        outputs = []
        while len(outputs) < len(frames):
            self.total += super().forward(frames[len(outputs)])
            outputs += [self.total]
        return torch.stack(outputs)


data = torch.load("frames.pt")
model = Decoder(2, 2)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
loader = DataLoader(data, sampler=DistributedSampler(data))
for epoch in range(3):
    loader.sampler.set_epoch(epoch)
    for frames in loader:
        optimizer.zero_grad()
        model(frames).sum().backward()
        optimizer.step()
