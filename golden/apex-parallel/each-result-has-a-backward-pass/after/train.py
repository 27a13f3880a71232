import zoo
import torch

model = torch.nn.parallel.DistributedDataParallel(zoo.Encoder(), broadcast_buffers=False)
for x in loader:
    actor, critic = model(x)
    actor.sum().backward()
    critic.sum().backward()
