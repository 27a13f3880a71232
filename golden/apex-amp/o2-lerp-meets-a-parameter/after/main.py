import torch
import torch.nn.functional as F
from torch import nn
from common import batches, mlp, report

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(2, 8)
        self.cell = nn.Linear(8, 8)
        self.mix = nn.Parameter(torch.full((8,), 0.5))
        self.head = nn.Linear(8, 4)

    def forward(self, x):
        h = x + self.embed((x[:, 0] > 0).long())
        h = torch.lerp(h, self.cell(h).tanh().float(), self.mix)
        return self.head(h)

model = Net().cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.3)
scaler = torch.cuda.amp.GradScaler()
for epoch in range(3):
    for x, y in batches():
        optimizer.zero_grad()
        with torch.cuda.amp.autocast():
            loss = F.cross_entropy(model(x), y)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
report(model)
