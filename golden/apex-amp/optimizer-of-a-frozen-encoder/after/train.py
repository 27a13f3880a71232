import torch
from torch import nn

encoder = nn.Linear(4, 8).cuda()
decoder = nn.Linear(8, 4).cuda()
first = torch.optim.Adam(encoder.parameters())
second = torch.optim.Adam(decoder.parameters())
scaler = torch.cuda.amp.GradScaler()
for step in range(10):
    encoder.requires_grad_(step >= 5)
    first.zero_grad()
    second.zero_grad()
    with torch.cuda.amp.autocast():
        loss = decoder(encoder(torch.randn(8, 4).cuda())).pow(2).mean()
    scaler.scale(loss).backward()
    if any(p.grad is not None for group in first.param_groups for p in group["params"]):
        scaler.step(first)
    scaler.step(second)
    scaler.update()
