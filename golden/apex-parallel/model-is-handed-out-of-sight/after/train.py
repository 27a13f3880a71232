import zoo
import torch

model = torch.nn.parallel.DistributedDataParallel(zoo.Encoder(), broadcast_buffers=False)
for x in loader:
    (model(x).sum() + zoo.penalty([model])).backward()
