import zoo
import torch

model = torch.nn.parallel.DistributedDataParallel(zoo.Encoder(), broadcast_buffers=False)
for x in loader:
    extra = []
    (model(x, extra).sum() + sum(extra)).backward()
