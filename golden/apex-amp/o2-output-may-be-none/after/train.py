import torch
import torch.nn.functional as F
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body, self.head = nn.Linear(6, 8), nn.Linear(8, 4)

    def forward(self, x):
        h = self.body(x)
        return self.head(h), h if len(x) > 99 else None, x.argmax(1) % 3


torch.manual_seed(0)
batches = torch.randn(4, 16, 6).cuda()
model = Net().cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
scaler = torch.cuda.amp.GradScaler()
for x in batches:
    with torch.cuda.amp.autocast():
        scores, h, labels = model(x)
        scores = scores.float()
        scores = scores.masked_fill(scores > 9, -(2**31))
        loss = F.cross_entropy(scores, labels)
        if h is not None:
            loss = loss + 0.1 * h.abs().mean()
    optimizer.zero_grad()
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update()
