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
scheduler = lr_scheduler.ReduceLROnPlateau(optimizer, factor=0.5, patience=1)

def validate(model, total):
    with torch.no_grad():
        for x, y in zip(val_x.split(4), val_y.split(4)):
            total.add_(F.mse_loss(model(x), y))

val_loss = torch.zeros(())
for epoch in range(8):
    for x, y in loader:
        optimizer.zero_grad()
        loss = F.mse_loss(model(x), y)
        loss.backward()
        optimizer.step()
    validate(model, val_loss)
    scheduler.step(val_loss)
    print(epoch, val_loss.item())
    val_loss = torch.zeros_like(val_loss)
print("RESULT", json.dumps({"w": [float(p.detach().abs().sum()) for p in model.parameters()], "lr": float(optimizer.param_groups[0]["lr"])}))
