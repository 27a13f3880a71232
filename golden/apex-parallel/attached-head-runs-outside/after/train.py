import zoo
from torch import nn

net, head = zoo.Encoder(), nn.Linear(2, 2)
net.head = head
model = nn.parallel.DistributedDataParallel(net, broadcast_buffers=False)
for x in loader:
    head(model(x)).sum().backward()
