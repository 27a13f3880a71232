import torch
import torch.nn as nn

model = nn.Linear(4, 2).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
kept = []
for x in torch.randn(3, 2, 4):
    scaler = torch.amp.GradScaler("cuda")
    kept.append((x, scaler))
    optimizer.zero_grad()
    scaler.scale(model(x).sum()).backward()
    scaler.step(optimizer)
    scaler.update()
