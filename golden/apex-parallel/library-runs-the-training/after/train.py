import zoo
import torch

model = torch.nn.parallel.DistributedDataParallel(zoo.Encoder(), broadcast_buffers=False)
zoo.fit(model, loader)
