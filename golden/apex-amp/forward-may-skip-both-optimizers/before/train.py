import torch
from apex import amp
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.trunk = nn.Linear(2, 2)
        self.left = nn.Linear(2, 2)
        self.right = nn.Linear(2, 2)

    def forward(self, x, side):
        x = self.trunk(x)
        if side:
            x = self.left(x) + self.right(x)
        return x


model = Net().cuda()
one = torch.optim.SGD(model.left.parameters(), lr=0.1)
two = torch.optim.SGD(model.right.parameters(), lr=0.1)
model, [one, two] = amp.initialize(model, [one, two], opt_level="O1")
for x, side in loader:
    model.zero_grad()
    loss = model(x, side).sum()
    with amp.scale_loss(loss, [one, two]) as scaled:
        scaled.backward()
    one.step()
    two.step()
