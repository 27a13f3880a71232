import torch
import torch.nn.functional as F
from torch import nn
from common import batches, mlp, report

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.enc = nn.Linear(8, 16)
        self.head = nn.Linear(16, 4)

    def forward(self, x):
        h = self.enc(x)
        h = (h - h.mean(-1, keepdim=True)) / torch.sqrt(h.float().var(-1, keepdim=True) + 1e-5)
        return self.head(h)

model = Net().cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.3)
scaler = torch.cuda.amp.GradScaler()
millivolts = [(x * 1000, y) for x, y in batches()]
for epoch in range(3):
    for x, y in millivolts:
        optimizer.zero_grad()
        with torch.cuda.amp.autocast():
            loss = F.cross_entropy(model(x), y)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
report(model)
