import sys

import torch
from apex import amp


class WarmUp:
    def __init__(self, optimizer):
        self.optimizer = optimizer

    def step(self):
        self.optimizer.step()


model = torch.nn.Linear(4, 1).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
warm_up = WarmUp(optimizer)
if "--half" in sys.argv:
    model, warm_up.optimizer = amp.initialize(model, warm_up.optimizer, opt_level="O2")
else:
    model, optimizer = amp.initialize(model, optimizer, opt_level="O1")
for x in torch.ones(8, 4).cuda():
    model.zero_grad()
    loss = model(x).mean()
    with amp.scale_loss(loss, optimizer) as scaled:
        scaled.backward()
    warm_up.step()
