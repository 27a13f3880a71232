import torch
import torch.nn.functional as F
from torch import nn


def hide(scores, mask, value=-1e9):
    return scores.masked_fill_(mask, value)


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.query, self.out = nn.Linear(6, 6), nn.Linear(6, 1)

    def forward(self, x):
        q = self.query(x)
        scores = torch.matmul(q.float(), q.float().t()).float() / 2
        return self.out(hide(scores, x @ x.t() > 9).softmax(-1) @ x)


torch.manual_seed(0)
batches = torch.randn(4, 16, 6).cuda()
model = Attention().cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
scaler = torch.cuda.amp.GradScaler()
for x in batches:
    with torch.cuda.amp.autocast():
        loss = model(x).pow(2).mean()
    optimizer.zero_grad()
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update()
