import torch
import torch.nn.functional as F
from apex import amp
from kit import make_batches, make_model, report

from teamlib import agc

model = make_model().cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
model, optimizer = amp.initialize(model, optimizer, opt_level="O1")
for x, y in make_batches("cuda") * 5:
    optimizer.zero_grad()
    loss = F.mse_loss(model(x), y)
    with amp.scale_loss(loss, optimizer) as scaled:
        scaled.backward()
    agc(model.parameters(), 0.5)
    optimizer.step()
report(model)
