import torch
from torch import nn
from torch.nn import functional as F
from torch.utils.data import DataLoader, TensorDataset
torch.manual_seed(0)
X = torch.randn(32, 4)
Y = X @ torch.randn(4, 1)
loader = DataLoader(TensorDataset(X, Y), batch_size=8)
device = torch.device("cuda")
weights = torch.zeros(4, 1, requires_grad=True)
optimizer = torch.optim.Adam([weights], lr=0.1)
weights = weights.to(device)
for epoch in range(3):
    for x, y in loader:
        optimizer.zero_grad()
        F.mse_loss(x.to(device) @ weights, y.to(device)).backward()
        optimizer.step()
        weights.data.copy_(optimizer.param_groups[0]["params"][0])
