import torch
import torch.nn.functional as F
from torch import nn
from apex import amp
from common import batches, mlp, report

class Pool(nn.Module):
    def __init__(self):
        super().__init__()
        self.gate = nn.Linear(8, 8)
        self.head = mlp()

    def forward(self, x):
        lowest = torch.finfo(self.gate.weight.dtype).min
        scores = self.gate(x).masked_fill(x.abs() < 0.1, lowest)
        return self.head(x * scores.softmax(-1) * 8)

model = Pool().cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.3)
model, optimizer = amp.initialize(model, optimizer, opt_level="O2")
for epoch in range(3):
    for x, y in batches():
        optimizer.zero_grad()
        loss = F.cross_entropy(model(x), y)
        with amp.scale_loss(loss, optimizer) as scaled:
            scaled.backward()
        optimizer.step()
report(model)
