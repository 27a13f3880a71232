import json
from data.loader import Prefetcher
import torch
import torch.nn.functional as F
from torch import nn
from apex import amp
from common import batches, mlp, report

cfg = json.load(open("config.json"))
model = mlp().cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.3)
model, optimizer = amp.initialize(model, optimizer, opt_level=cfg["opt_level"])
for epoch in range(3):
    for x, y in Prefetcher(cfg):
        optimizer.zero_grad()
        loss = F.cross_entropy(model(x), y)
        with amp.scale_loss(loss, optimizer) as scaled:
            scaled.backward()
        optimizer.step()
with torch.no_grad():
    val = sum(F.cross_entropy(model(x), y).item() for x, y in Prefetcher(cfg, 2))
report(model, val=val)
