import torch
import torch.nn.functional as F
from torch import nn
from apex import amp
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
        h = torch.lerp(h, self.cell(h).tanh().type_as(h), self.mix)
        return self.head(h)

model = Net().cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.3)
model, optimizer = amp.initialize(model, optimizer, opt_level="O1")
for epoch in range(3):
    for x, y in batches():
        optimizer.zero_grad()
        loss = F.cross_entropy(model(x), y)
        with amp.scale_loss(loss, optimizer) as scaled:
            scaled.backward()
        optimizer.step()
report(model)
