import torch
from teamlib import Limiter

model = torch.nn.Linear(4, 1).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
scaler = torch.cuda.amp.GradScaler()
limiter = Limiter(model)
for step, x in enumerate(torch.ones(8, 4).cuda()):
    with torch.cuda.amp.autocast():
        loss = model(x).mean()
    scaler.scale(loss).backward()
    scaler.unscale_(optimizer)
    limiter.update()
    scaler.step(optimizer)
    scaler.update()
    optimizer.zero_grad()
