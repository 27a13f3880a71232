import zoo
from apex.parallel import DistributedDataParallel
from torch import nn

net, head = zoo.Encoder(), nn.Linear(2, 2)
net.head = head
model = DistributedDataParallel(net)
for x in loader:
    head(model(x)).sum().backward()
