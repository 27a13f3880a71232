import zoo
import torch

model = torch.nn.parallel.DistributedDataParallel(zoo.Encoder(with_cp=True), broadcast_buffers=False)
for x in loader:
    model(x).sum().backward()
