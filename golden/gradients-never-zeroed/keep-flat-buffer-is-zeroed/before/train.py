import torch
import torch.nn as nn

model = nn.Linear(4, 2).cuda()
flat = torch.zeros(10).cuda()
at = 0
for p in model.parameters():
    p.grad = flat[at : at + p.numel()].view_as(p)
    at += p.numel()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for x in torch.randn(3, 2, 4).cuda():
    flat.zero_()
    loss = model(x).sum()
    loss.backward()
    flat.clamp_(-1, 1)
    optimizer.step()
