import torch
import torch.nn.functional as F
from apex import amp
from torch import nn


def step_loss(net, x):
    scores = net(x)
    scores[:, 3] = torch.finfo(torch.float32).min
    return -scores.log_softmax(1)[:, 0].mean()


torch.manual_seed(0)
batches = torch.randn(4, 16, 6).cuda()
model = nn.Sequential(nn.Linear(6, 12), nn.Tanh(), nn.Linear(12, 4)).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
model, optimizer = amp.initialize(model, optimizer, opt_level="O2")
for x in batches:
    loss = step_loss(model, x)
    optimizer.zero_grad()
    with amp.scale_loss(loss, optimizer) as scaled:
        scaled.backward()
    optimizer.step()
