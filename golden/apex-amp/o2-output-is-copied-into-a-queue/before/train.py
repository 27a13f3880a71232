import torch
import torch.nn.functional as F
import zoo
from apex import amp
from torch import nn

torch.manual_seed(0)
batches = torch.randn(4, 16, 6).cuda()
queue = torch.zeros(64, 4).cuda()
model = zoo.build().cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
model, optimizer = amp.initialize(model, optimizer, opt_level="O2")
for x in batches:
    keys = zoo.combine(model(x))
    queue.index_copy_(0, zoo.slots(), keys.detach())
    loss = (keys + 1e-5).log().mean()
    optimizer.zero_grad()
    with amp.scale_loss(loss, optimizer) as scaled:
        scaled.backward()
    optimizer.step()
