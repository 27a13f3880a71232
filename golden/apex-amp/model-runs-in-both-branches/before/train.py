import torch
import torch.nn as nn
from apex import amp

a, b = nn.Linear(4, 2).cuda(), nn.Linear(4, 2).cuda()
vgg = nn.Linear(2, 2).cuda()
oa = torch.optim.SGD(a.parameters(), lr=0.1)
a, oa = amp.initialize(a, oa, opt_level="O1")
for i, x in enumerate(torch.randn(6, 2, 4).cuda()):
    oa.zero_grad()
    if i % 3 == 0:
        h = a(x)
    else:
        h = a(-x)
    loss = vgg(h).sum()
    with amp.scale_loss(loss, oa) as scaled:
        scaled.backward()
    oa.step()
