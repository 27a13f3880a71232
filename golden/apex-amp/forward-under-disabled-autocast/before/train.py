import torch
import torch.nn as nn
from apex import amp

model = nn.Linear(4, 2).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
model, optimizer = amp.initialize(model, optimizer, opt_level="O1")
for x in torch.randn(3, 2, 4).cuda():
    optimizer.zero_grad()
    with torch.cuda.amp.autocast(enabled=False):
        loss = model(x).sum()
    with amp.scale_loss(loss, optimizer) as scaled:
        scaled.backward()
    optimizer.step()
