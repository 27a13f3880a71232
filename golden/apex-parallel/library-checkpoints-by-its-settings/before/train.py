import zoo
from apex.parallel import DistributedDataParallel

model = DistributedDataParallel(zoo.load("model.json"))
for x in loader:
    model(x).sum().backward()
