import torch
from apex import amp
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.experts = nn.ModuleList([nn.Linear(2, 2) for _ in range(3)])

    def forward(self, x, task):
        return self.experts[task](x)


model = Net().cuda()
optimizer = torch.optim.SGD(model.experts[2].parameters(), lr=0.1)
model, optimizer = amp.initialize(model, optimizer, opt_level="O1")
for x, task in loader:
    model.zero_grad()
    with amp.scale_loss(model(x, task).sum(), optimizer) as scaled:
        scaled.backward()
    optimizer.step()
