import json
from data.loader import Prefetcher
import torch
import torch.nn.functional as F
from torch import nn
from common import batches, mlp, report

cfg = json.load(open("config.json"))
model = mlp().cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.3)
scaler = torch.cuda.amp.GradScaler(enabled=cfg["opt_level"] != "O0")
for epoch in range(3):
    for x, y in Prefetcher(cfg):
        optimizer.zero_grad()
        with torch.cuda.amp.autocast(enabled=scaler.is_enabled()):
            loss = F.cross_entropy(model(x.float()), y)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
with torch.no_grad():
    val = sum(F.cross_entropy(model(x.float()), y).item() for x, y in Prefetcher(cfg, 2))
report(model, val=val)
