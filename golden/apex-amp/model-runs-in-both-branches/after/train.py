import torch
import torch.nn as nn

a, b = nn.Linear(4, 2).cuda(), nn.Linear(4, 2).cuda()
vgg = nn.Linear(2, 2).cuda()
oa = torch.optim.SGD(a.parameters(), lr=0.1)
scaler = torch.cuda.amp.GradScaler()
for i, x in enumerate(torch.randn(6, 2, 4).cuda()):
    oa.zero_grad()
    with torch.cuda.amp.autocast():
        if i % 3 == 0:
            h = a(x)
        else:
            h = a(-x)
        loss = vgg(h).sum()
    scaler.scale(loss).backward()
    scaler.step(oa)
    scaler.update()
