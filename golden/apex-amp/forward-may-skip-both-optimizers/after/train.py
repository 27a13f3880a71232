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
        if side:
            x = self.left(x) + self.right(x)
        return x


model = Net().cuda()
one = torch.optim.SGD(model.left.parameters(), lr=0.1)
two = torch.optim.SGD(model.right.parameters(), lr=0.1)
scaler = torch.cuda.amp.GradScaler()
for x, side in loader:
    model.zero_grad()
    with torch.cuda.amp.autocast():
        loss = model(x, side).sum()
    scaler.scale(loss).backward()
    if any(p.grad is not None for group in one.param_groups for p in group["params"]):
        scaler.step(one)
    if any(p.grad is not None for group in two.param_groups for p in group["params"]):
        scaler.step(two)
    if any(p.grad is not None for opt in (one, two) for group in opt.param_groups for p in group["params"]):
        scaler.update()
