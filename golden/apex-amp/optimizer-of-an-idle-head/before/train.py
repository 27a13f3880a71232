import torch
import torch.nn.functional as F
from apex import amp
from torch import nn


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.trunk = nn.Linear(4, 8)
        self.tags = nn.Linear(8, 2)
        self.extra = nn.Linear(8, 2)

    def forward(self, x, with_extra):
        hidden = self.trunk(x)
        scores = self.tags(hidden)
        if with_extra:
            scores = scores + self.extra(hidden)
        return scores


torch.manual_seed(0)
model = Tagger().cuda()
loader = [(torch.randn(8, 4).cuda(), torch.randint(2, (8,)).cuda()) for _ in range(12)]
slow = torch.optim.SGD(model.trunk.parameters(), lr=0.01)
fast = torch.optim.SGD(model.tags.parameters(), lr=0.1)
rare = torch.optim.SGD(model.extra.parameters(), lr=0.1)
model, [slow, fast, rare] = amp.initialize(model, [slow, fast, rare], opt_level="O1")
for index, (x, y) in enumerate(loader):
    model.zero_grad()
    loss = F.cross_entropy(model(x, index % 3 == 0), y)
    with amp.scale_loss(loss, [slow, fast, rare]) as scaled:
        scaled.backward()
    slow.step()
    fast.step()
    rare.step()  # every third batch
