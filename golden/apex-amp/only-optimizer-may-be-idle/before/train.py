import torch
import torch.nn as nn
from apex import amp

a = nn.Linear(4, 2).cuda()
trunk = nn.Linear(4, 4).cuda()
oa = torch.optim.SGD(a.parameters(), lr=0.1)
a, oa = amp.initialize(a, oa, opt_level="O1")
for i, x in enumerate(torch.randn(6, 2, 4).cuda()):
    oa.zero_grad()
    h = trunk(x)
    if i % 3 == 0:
        h = a(h)
    loss = h.sum()
    with amp.scale_loss(loss, oa) as scaled:
        scaled.backward()
    nn.utils.clip_grad_norm_(a.parameters(), 1.0)
    oa.step()
