import torch
import torch.nn.functional as F
from torch import nn
from apex import amp
from common import batches, mlp, report


class GradMonitor:
    def __init__(self, model):
        self.model = model

    @property
    def norm(self):
        return sum(p.grad.float().pow(2).sum().item() for p in self.model.parameters()) ** 0.5


model = mlp()
optimizer = torch.optim.SGD(model.parameters(), lr=0.5)
model, optimizer = amp.initialize(model, optimizer, opt_level="O1")
monitor = GradMonitor(model)
for x, y in batches() * 3:
    optimizer.zero_grad()
    loss = F.cross_entropy(model(x), y)
    with amp.scale_loss(loss, optimizer) as scaled:
        scaled.backward()
    for group in optimizer.param_groups:
        group["lr"] = 0.5 / max(1.0, monitor.norm / 0.3)
    optimizer.step()
report(model)
