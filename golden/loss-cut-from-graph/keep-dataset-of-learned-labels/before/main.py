import torch
from torch import nn
from torch.nn import functional as F
from torch.utils.data import DataLoader, TensorDataset
from soft import SoftLabels
torch.manual_seed(0)
X = torch.randn(32, 4)
Y = X @ torch.randn(4, 1)
loader = DataLoader(TensorDataset(X, Y), batch_size=8)
model = nn.Linear(4, 1)
data = SoftLabels(X, Y)
batches = DataLoader(data, batch_size=8)
optimizer = torch.optim.SGD([{"params": model.parameters()}, {"params": [data.labels], "lr": 0.5}], lr=0.05)
for epoch in range(3):
    for x, y in batches:
        optimizer.zero_grad()
        F.mse_loss(model(x), y.detach()).backward()
        optimizer.step()
    for x, y in batches:
        optimizer.zero_grad()
        loss = F.mse_loss(model(x).detach(), y)
        loss.backward()
        optimizer.step()
