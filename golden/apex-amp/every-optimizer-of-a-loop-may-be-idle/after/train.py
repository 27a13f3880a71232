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
    for o in (oa, ob):
        if any(p.grad is not None for group in o.param_groups for p in group["params"]):
            scaler.step(o)
    if any(p.grad is not None for o in (oa, ob) for group in o.param_groups for p in group["params"]):
        scaler.update()
