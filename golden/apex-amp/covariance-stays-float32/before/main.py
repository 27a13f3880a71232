import torch
import torch.nn.functional as F
from torch import nn
from apex import amp
from common import batches, mlp, report

model = mlp().cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.3)
model, optimizer = amp.initialize(model, optimizer, opt_level="O1")
for x, y in batches(24):
    optimizer.zero_grad()
    h = model[:2](x)
    centred = h - h.mean(0)
    cov = torch.cov(centred.float().T) + 1e-3 * torch.eye(16, device=x.device)
    loss = F.cross_entropy(model(x), y) - 0.01 * torch.logdet(cov)
    with amp.scale_loss(loss, optimizer) as scaled:
        scaled.backward()
    optimizer.step()
report(model)
