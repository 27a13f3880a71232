import torch
import torch.nn as nn
from apex import amp
import torch.distributed as dist

model = nn.Linear(4, 2).cuda()
flat = torch.zeros(10).cuda()
model.weight.grad = flat[:8].view(2, 4)
model.bias.grad = flat[8:]
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
model, optimizer = amp.initialize(model, optimizer, opt_level="O1")
for x in torch.randn(3, 2, 4).cuda():
    loss = model(x).sum()
    with amp.scale_loss(loss, optimizer) as scaled:
        scaled.backward()
    dist.all_reduce(flat)
    flat /= 2
    optimizer.step()
    flat.zero_()
