import torch
import torch.nn.functional as F
from torch import nn
from common import batches, mlp, report

class Pool(nn.Module):
    def __init__(self):
        super().__init__()
        self.gate = nn.Linear(8, 8)
        self.head = mlp()

    def forward(self, x):
        lowest = torch.finfo(self.gate.weight.dtype).min
        scores = self.gate(x).float().masked_fill(x.abs() < 0.1, lowest)
        return self.head(x * scores.softmax(-1) * 8)

model = Pool().cuda()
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
