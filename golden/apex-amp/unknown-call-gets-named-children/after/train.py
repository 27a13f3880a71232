import torch
from teamlib import limit

model = torch.nn.Sequential(torch.nn.Linear(4, 1)).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
scaler = torch.cuda.amp.GradScaler()
for x in torch.ones(8, 4).cuda():
    with torch.cuda.amp.autocast():
        loss = model(x).mean()
    scaler.scale(loss).backward()
    scaler.unscale_(optimizer)
    limit(model.named_children())
    scaler.step(optimizer)
    scaler.update()
    optimizer.zero_grad()
