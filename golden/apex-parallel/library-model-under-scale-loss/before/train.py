import zoo
from apex.parallel import DistributedDataParallel
from apex import amp

model = DistributedDataParallel(zoo.Encoder())
for x in loader:
    with amp.scale_loss(model(x).sum(), optimizer) as scaled:
        scaled.backward()
