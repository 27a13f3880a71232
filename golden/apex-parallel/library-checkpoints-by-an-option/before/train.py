import zoo
from apex.parallel import DistributedDataParallel

model = DistributedDataParallel(zoo.Encoder(with_cp=True))
for x in loader:
    model(x).sum().backward()
