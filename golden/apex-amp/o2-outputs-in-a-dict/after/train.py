import torch
import torch.nn.functional as F
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body, self.head = nn.Linear(6, 8), nn.Linear(8, 4)

    def forward(self, x):
        h = self.body(x)
        return {"scores": self.head(h), "labels": x.argmax(1) % 3}


torch.manual_seed(0)
batches = torch.randn(4, 16, 6).cuda()
model = Net().cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
scaler = torch.cuda.amp.GradScaler()
for x in batches:
    with torch.cuda.amp.autocast():
        out = model(x)
        loss = F.cross_entropy(out["scores"].float().clamp(min=-1e9), out["labels"])
    optimizer.zero_grad()
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update()
