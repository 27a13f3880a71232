import zoo
from apex import amp
import torch

model = torch.nn.parallel.DistributedDataParallel(zoo.Encoder(), broadcast_buffers=False, find_unused_parameters=True)
for x in loader:
    with amp.scale_loss(model(x).sum(), optimizer) as scaled:
        scaled.backward()
