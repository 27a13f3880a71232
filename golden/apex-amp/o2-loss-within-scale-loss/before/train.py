import torch
import torch.nn.functional as F
from apex import amp
from torch import nn


def pair_loss(z):
    z = F.normalize(z, dim=1)
    similarity = z @ z.t() / 0.5
    similarity.fill_diagonal_(-1e9)
    return F.cross_entropy(similarity, torch.arange(len(z), device=z.device) ^ 1)


torch.manual_seed(0)
batches = torch.randn(4, 16, 6).cuda()
model = nn.Sequential(nn.Linear(6, 12), nn.Tanh(), nn.Linear(12, 4)).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
model, optimizer = amp.initialize(model, optimizer, opt_level="O2")
for x in batches:
    optimizer.zero_grad()
    with amp.scale_loss(pair_loss(model(x)), optimizer) as scaled:
        scaled.backward()
    optimizer.step()
