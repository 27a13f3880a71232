import torch
import torch.nn as nn
import torch.distributed as dist

model = nn.Linear(4, 2).cuda()
flat = torch.zeros(10).cuda()
model.weight.grad = flat[:8].view(2, 4)
model.bias.grad = flat[8:]
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
scaler = torch.cuda.amp.GradScaler()
for x in torch.randn(3, 2, 4).cuda():
    with torch.cuda.amp.autocast():
        loss = model(x).sum()
    scaler.scale(loss).backward()
    dist.all_reduce(flat)
    scaler.unscale_(optimizer)
    flat /= 2
    scaler.step(optimizer)
    scaler.update()
    flat.zero_()
