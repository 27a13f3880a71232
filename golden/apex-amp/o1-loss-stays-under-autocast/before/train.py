import torch
import torch.nn.functional as F
from apex import amp
from torch import nn

torch.manual_seed(0)
batches = torch.randn(4, 16, 6).cuda()
model = nn.Sequential(nn.Linear(6, 12), nn.Tanh(), nn.Linear(12, 4)).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
model, optimizer = amp.initialize(model, optimizer, opt_level="O1")
for x in batches:
    z = model(x)
    loss = (z @ z.t()).masked_fill(x[:, :1] > 2, -1e4).mean()
    optimizer.zero_grad()
    with amp.scale_loss(loss, optimizer) as scaled:
        scaled.backward()
    optimizer.step()
