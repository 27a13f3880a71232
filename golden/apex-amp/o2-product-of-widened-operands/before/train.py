import torch
import torch.nn.functional as F
from apex import amp
from torch import nn


def hide(scores, mask, value=-1e9):
    return scores.masked_fill_(mask, value)


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.query, self.out = nn.Linear(6, 6), nn.Linear(6, 1)

    def forward(self, x):
        q = self.query(x)
        scores = torch.matmul(q.float(), q.float().t()) / 2
        return self.out(hide(scores, x @ x.t() > 9).softmax(-1) @ x)


torch.manual_seed(0)
batches = torch.randn(4, 16, 6).cuda()
model = Attention().cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
model, optimizer = amp.initialize(model, optimizer, opt_level="O2")
for x in batches:
    loss = model(x).pow(2).mean()
    optimizer.zero_grad()
    with amp.scale_loss(loss, optimizer) as scaled:
        scaled.backward()
    optimizer.step()
