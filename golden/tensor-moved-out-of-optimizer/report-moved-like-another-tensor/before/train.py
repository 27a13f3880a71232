import torch
from torch import nn

dev = torch.device("cuda")
ref = torch.zeros(1, device=dev)
ok = torch.cuda.is_available()
w = torch.randn(3, requires_grad=True).to(ref)
opt = torch.optim.SGD([w], lr=0.1)
loader = [(torch.ones(3).cuda(), torch.ones(3).cuda())]
for x, y in loader:
    opt.zero_grad()
    loss = (w * x - y).pow(2).mean()
    loss.backward()
    opt.step()
