import torch
import torch.nn.functional as F
from torch import nn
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
scaler = torch.cuda.amp.GradScaler()
for epoch in range(3):
    for x, y in batches():
        optimizer.zero_grad()
        loss = F.cross_entropy(model(x), y)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
report(model)
