import torch
import torch.nn.functional as F
from torch import nn
from apex import amp
from common import batches, mlp, report

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.enc = nn.Linear(8, 8)
        self.head = nn.Linear(8, 4)

    def forward(self, x):
        group = (x[:, 0] > 0).long()
        views = torch.stack([x, x.flip(1), x.roll(1, 1), -x], 1)
        pooled = self.enc(views).std(1)
        context = torch.zeros(2, 8, device=x.device)
        context.index_add_(0, group, pooled)
        return self.head(x + context[group] / len(x))

model = Net().cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.3)
model, optimizer = amp.initialize(model, optimizer, opt_level="O1")
for epoch in range(3):
    for x, y in batches():
        optimizer.zero_grad()
        loss = F.cross_entropy(model(x), y)
        with amp.scale_loss(loss, optimizer) as scaled:
            scaled.backward()
        optimizer.step()
report(model)
