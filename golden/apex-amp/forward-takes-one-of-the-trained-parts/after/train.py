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


model = Net().cuda()
optimizer = torch.optim.SGD([*model.left.parameters(), *model.right.parameters()], lr=0.1)
scaler = torch.cuda.amp.GradScaler()
for x, side in loader:
    model.zero_grad()
    with torch.cuda.amp.autocast():
        loss = model(x, side).sum()
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update()
