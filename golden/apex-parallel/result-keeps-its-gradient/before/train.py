import zoo
from apex.parallel import DistributedDataParallel

model = DistributedDataParallel(zoo.Encoder())
for x in loader:
    scores, features = model(x)
    features.retain_grad()
    scores.sum().backward()
