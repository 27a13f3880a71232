import torch
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.experts = nn.ModuleList([nn.Linear(2, 2) for _ in range(3)])

    def forward(self, x, task):
        return self.experts[task](x)


model = Net().cuda()
optimizer = torch.optim.SGD(model.experts[2].parameters(), lr=0.1)
scaler = torch.cuda.amp.GradScaler()
for x, task in loader:
    model.zero_grad()
    with torch.cuda.amp.autocast():
        loss = model(x, task).sum()
    scaler.scale(loss).backward()
    if any(p.grad is not None for group in optimizer.param_groups for p in group["params"]):
        scaler.step(optimizer)
        scaler.update()
