import zoo
from apex.parallel import DistributedDataParallel

model = DistributedDataParallel(zoo.Encoder())
for x in loader:
    model(x).features.sum().backward()
