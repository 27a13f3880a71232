import zoo
from apex.parallel import DistributedDataParallel

model = DistributedDataParallel(zoo.Encoder())


def loss_of(x, task):
    return model(x, task).sum()


for x in loader:
    (loss_of(x, 0) + loss_of(x, 1)).backward()
