import torch
from apex import amp

from model import Ranker

model = Ranker(8, 1).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
model, optimizer = amp.initialize(model, optimizer, opt_level="O1")
for x, y in torch.load("batches.pt"):
    optimizer.zero_grad()
    loss = model(x, y)
    with amp.scale_loss(loss, optimizer) as scaled:
        scaled.backward()
    optimizer.step()
