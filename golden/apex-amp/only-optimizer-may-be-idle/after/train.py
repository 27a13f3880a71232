import torch
import torch.nn as nn

a = nn.Linear(4, 2).cuda()
trunk = nn.Linear(4, 4).cuda()
oa = torch.optim.SGD(a.parameters(), lr=0.1)
scaler = torch.cuda.amp.GradScaler()
for i, x in enumerate(torch.randn(6, 2, 4).cuda()):
    oa.zero_grad()
    with torch.cuda.amp.autocast():
        h = trunk(x)
        if i % 3 == 0:
            h = a(h)
        loss = h.sum()
    scaler.scale(loss).backward()
    if any(p.grad is not None for group in oa.param_groups for p in group["params"]):
        scaler.unscale_(oa)
    nn.utils.clip_grad_norm_(a.parameters(), 1.0)
    if any(p.grad is not None for group in oa.param_groups for p in group["params"]):
        scaler.step(oa)
        scaler.update()
