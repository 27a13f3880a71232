import zoo
import torch

model = torch.nn.parallel.DistributedDataParallel(zoo.load("model.json"), broadcast_buffers=False)
for x in loader:
    model(x).sum().backward()
