import torch
import torch.nn.functional as F
from torch import nn
from apex import amp
from common import batches, mlp, report

class GCN(nn.Module):
    def __init__(self):
        super().__init__()
        self.lin = mlp()

    def forward(self, x):
        adj = torch.eye(len(x), device=x.device).to_sparse()
        return torch.sparse.mm(adj, self.lin(x).float())

model = GCN().cuda()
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
