import torch
import torch.nn.functional as F
from torch import nn
from apex import amp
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
            out[route == i] = expert(x[route == i])
        return self.head(x + out)

model = Experts().cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.3)
model, optimizer = amp.initialize(model, optimizer, opt_level="O2")
for epoch in range(3):
    for x, y in batches():
        optimizer.zero_grad()
        loss = F.cross_entropy(model(x), y)
        with amp.scale_loss(loss, optimizer) as scaled:
            scaled.backward()
        optimizer.step()
report(model)
