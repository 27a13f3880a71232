import zoo
from apex.parallel import DistributedDataParallel

model = DistributedDataParallel(zoo.Encoder())
for x in loader:
    (model(x).sum() + zoo.penalty([model])).backward()
