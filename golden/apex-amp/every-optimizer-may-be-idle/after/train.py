import torch
import torch.nn as nn

a, b = nn.Linear(4, 2).cuda(), nn.Linear(4, 2).cuda()
trunk = nn.Linear(4, 4).cuda()
oa = torch.optim.SGD(a.parameters(), lr=0.1)
ob = torch.optim.SGD(b.parameters(), lr=0.1)
scaler = torch.cuda.amp.GradScaler()
for i, x in enumerate(torch.randn(6, 2, 4).cuda()):
    oa.zero_grad()
    ob.zero_grad()
    with torch.cuda.amp.autocast():
        h = trunk(x)
        if i % 3 == 0:
            h = a(h)
        elif i % 3 == 1:
            h = b(h)
        loss = h.sum()
    scaler.scale(loss).backward()
    if any(p.grad is not None for group in oa.param_groups for p in group["params"]):
        scaler.step(oa)
    if any(p.grad is not None for group in ob.param_groups for p in group["params"]):
        scaler.step(ob)
    if any(p.grad is not None for opt in (oa, ob) for group in opt.param_groups for p in group["params"]):
        scaler.update()
