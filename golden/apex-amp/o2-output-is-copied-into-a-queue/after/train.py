import torch
import torch.nn.functional as F
import zoo
from torch import nn

torch.manual_seed(0)
batches = torch.randn(4, 16, 6).cuda()
queue = torch.zeros(64, 4).cuda()
model = zoo.build().cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
scaler = torch.cuda.amp.GradScaler()
for x in batches:
    with torch.cuda.amp.autocast():
        keys = zoo.combine(model(x))
        queue.index_copy_(0, zoo.slots(), keys.detach().to(queue.dtype))
        loss = (keys + 1e-5).log().mean()
    optimizer.zero_grad()
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update()
