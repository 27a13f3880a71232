import torch
from teamlib import record

model = torch.nn.Linear(4, 1).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
scaler = torch.cuda.amp.GradScaler()
for step, x in enumerate(torch.ones(8, 4).cuda()):
    with torch.cuda.amp.autocast():
        loss = model(x).mean()
    scaler.scale(loss).backward()
    record(loss.item())
    if step % 2:
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()
