import zoo
from apex.parallel import DistributedDataParallel

model = DistributedDataParallel(zoo.Encoder())
for x in loader:
    extra = []
    (model(x, extra).sum() + sum(extra)).backward()
