import zoo
import torch

model = torch.nn.parallel.DistributedDataParallel(zoo.Encoder(), broadcast_buffers=False)


def loss_of(x, task):
    return model(x, task).sum()


for x in loader:
    (loss_of(x, 0) + loss_of(x, 1)).backward()
