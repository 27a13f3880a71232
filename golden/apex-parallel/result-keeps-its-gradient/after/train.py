import zoo
import torch

model = torch.nn.parallel.DistributedDataParallel(zoo.Encoder(), broadcast_buffers=False)
for x in loader:
    scores, features = model(x)
    features.retain_grad()
    scores.sum().backward()
