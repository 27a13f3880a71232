import torch
from torch import nn

model = nn.Linear(4, 1).cuda()
opt = torch.optim.SGD(model.parameters(), lr=0.1)
scaler = torch.cuda.amp.GradScaler()
loader = [(torch.ones(2, 4).cuda(), torch.ones(2, 1).cuda())]
for x, y in loader:
    opt.zero_grad()
    with torch.cuda.amp.autocast():
        loss = nn.functional.mse_loss(model(x), y)
    scaler.scale(loss).backward()
    scaler.step(opt)
    scaler.update()
with torch.no_grad():
    for x, y in loader:
        x = x.to(torch.float32)
        print(model(x))
