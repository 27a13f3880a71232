import torch
import torch.nn as nn
from apex import amp

a, b = nn.Linear(4, 2).cuda(), nn.Linear(4, 2).cuda()
trunk = nn.Linear(4, 4).cuda()
oa = torch.optim.SGD(a.parameters(), lr=0.1)
ob = torch.optim.SGD(b.parameters(), lr=0.1)
[a, b], [oa, ob] = amp.initialize([a, b], [oa, ob], opt_level="O1")
for i, x in enumerate(torch.randn(6, 2, 4).cuda()):
    oa.zero_grad()
    ob.zero_grad()
    h = trunk(x)
    if i % 3 == 0:
        h = a(h)
    elif i % 3 == 1:
        h = b(h)
    loss = h.sum()
    with amp.scale_loss(loss, [oa, ob]) as scaled:
        scaled.backward()
    for o in (oa, ob):
        o.step()
