import torch
import torch.nn.functional as F
from torch import nn
from common import batches, mlp, report

class Norm(nn.Module):
    def forward(self, x):
        return x / (x.float().std(-1, keepdim=True) + 1e-3)

def spread(h):
    return torch.var((h * 2).float(), dim=0).mean()

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.enc = nn.Sequential(nn.Linear(8, 16), Norm())
        self.head = nn.Linear(16, 4)

    def forward(self, x):
        h = self.enc(x)
        self.of_weights = self.head.weight.std()
        self.exact = h.double().var()
        self.of_array = h.detach().cpu().numpy().std()
        self.wide = h.float().std()
        h = h / spread(h)
        return self.head(h)

model = Net().cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.3)
scaler = torch.cuda.amp.GradScaler()
millivolts = [(x * 1000, y) for x, y in batches()]
for epoch in range(3):
    for x, y in millivolts:
        optimizer.zero_grad()
        with torch.cuda.amp.autocast():
            loss = F.cross_entropy(model(x), y)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
report(model)
