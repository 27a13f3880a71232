import torch
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.trunk = nn.Linear(2, 2)
        self.left = nn.Linear(2, 2)
        self.right = nn.Linear(2, 2)

    def forward(self, x, side):
        if not side:
            return x
        return self.left(self.trunk(x)) + self.right(x)


model = Net().cuda()
stem = nn.Linear(2, 2).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
scaler = torch.cuda.amp.GradScaler()
for x, side in loader:
    model.zero_grad()
    with torch.cuda.amp.autocast():
        loss = model(stem(x), side).sum()
    scaler.scale(loss).backward()
    if any(p.grad is not None for group in optimizer.param_groups for p in group["params"]):
        scaler.step(optimizer)
        scaler.update()
