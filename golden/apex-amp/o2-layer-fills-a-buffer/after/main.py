import torch
import torch.nn.functional as F
from torch import nn
from common import batches, mlp, report

class Experts(nn.Module):
    def __init__(self):
        super().__init__()
        self.experts = nn.ModuleList([mlp(8), mlp(8)])
        self.head = nn.Linear(8, 4)

    def forward(self, x):
        route = (x[:, 0] > 0).long()
        out = torch.zeros_like(x)
        for i, expert in enumerate(self.experts):
            out[route == i] = expert(x[route == i]).to(out.dtype)
        return self.head(x + out)

model = Experts().cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.3)
scaler = torch.cuda.amp.GradScaler()
for epoch in range(3):
    for x, y in batches():
        optimizer.zero_grad()
        with torch.cuda.amp.autocast():
            loss = F.cross_entropy(model(x), y)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
report(model)
