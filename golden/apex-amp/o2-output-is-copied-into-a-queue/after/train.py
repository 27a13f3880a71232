import torch
import torch.nn.functional as F
import zoo
from torch import nn

torch.manual_seed(0)
batches = torch.randn(4, 16, 6).cuda()
model = zoo.build().cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
scaler = torch.cuda.amp.GradScaler()
for x in batches:
    keys = zoo.combine(model(x))
    zoo.queue.index_copy_(0, zoo.slots(), keys.detach())
    loss = (keys + 1e-5).log().mean()
    optimizer.zero_grad()
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update()
