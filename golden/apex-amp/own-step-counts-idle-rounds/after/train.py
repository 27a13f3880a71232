import torch
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.trunk = nn.Linear(2, 2)
        self.left = nn.Linear(2, 2)
        self.right = nn.Linear(2, 2)

    def forward(self, x, side):
        x = self.trunk(x)
        return self.left(x) if side else self.right(x)


class WarmSGD(torch.optim.SGD):
    count = 0

    def step(self):
        self.count += 1
        self.param_groups[0]["lr"] = min(0.1, self.count / 1000)
        super().step()


model = Net().cuda()
optimizer = WarmSGD(model.left.parameters(), lr=0.1)
scaler = torch.cuda.amp.GradScaler()
for x, side in loader:
    model.zero_grad()
    with torch.cuda.amp.autocast():
        loss = model(x, side).sum()
    scaler.scale(loss).backward()
    if any(p.grad is not None for group in optimizer.param_groups for p in group["params"]):
        scaler.step(optimizer)
        scaler.update()
    else:
        optimizer.step()
