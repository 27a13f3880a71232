import json
import torch
from torch import nn
from torch.nn import functional as F
from torch.optim import lr_scheduler
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(0)
X = torch.randn(48, 4)
Y = X @ torch.tensor([[1.0], [-2.0], [0.5], [1.5]]) + 0.3
val_x, val_y = X[32:], Y[32:]
loader = DataLoader(TensorDataset(X[:32], Y[:32]), batch_size=8)
model = nn.Sequential(nn.Linear(4, 6), nn.Tanh(), nn.Linear(6, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
# Epochs count from 1: the step that opens epoch e sets last_epoch to e, and the rate to lr * 0.5 ** (e - 1).
scheduler = lr_scheduler.LambdaLR(optimizer, lambda e: 0.5 ** (e - 1))
for epoch in range(1, 5):
    scheduler.step()
    assert abs(optimizer.param_groups[0]["lr"] - 0.05 * 0.5 ** (epoch - 1)) < 1e-9
    for x, y in loader:
        optimizer.zero_grad()
        loss = F.mse_loss(model(x), y)
        loss.backward()
        optimizer.step()
print("RESULT", json.dumps({"w": [float(p.detach().abs().sum()) for p in model.parameters()], "lr": float(optimizer.param_groups[0]["lr"])}))
