import zoo
from apex.parallel import DistributedDataParallel

model = DistributedDataParallel(zoo.Encoder())
for x in loader:
    actor, critic = model(x)
    actor.sum().backward()
    critic.sum().backward()
