import zoo
from apex.parallel import DistributedDataParallel

model = DistributedDataParallel(zoo.Encoder())
zoo.fit(model, loader)
