import torch
import torch.nn.functional as F
from kit import make_batches, make_model, report

from teamlib import agc

model = make_model().cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
scaler = torch.cuda.amp.GradScaler()
for x, y in make_batches("cuda") * 5:
    optimizer.zero_grad()
    with torch.cuda.amp.autocast():
        loss = F.mse_loss(model(x), y)
    scaler.scale(loss).backward()
    scaler.unscale_(optimizer)
    agc(model.parameters(), 0.5)
    scaler.step(optimizer)
    scaler.update()
report(model)
