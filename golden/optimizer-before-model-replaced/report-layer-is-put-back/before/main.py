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
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Linear(4, 6)
        self.head = nn.Linear(6, 1)

    def forward(self, x):
        return self.head(torch.tanh(self.body(x)))

model = Net()
optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
# Baseline: how well does an untrained head do? The model's own is put back afterwards.
own = dict(model.named_children())
model.head = nn.Linear(6, 1)
with torch.no_grad():
    print("random head", F.mse_loss(model(val_x), val_y).item())
for name, child in own.items():
    model.add_module(name, child)
for epoch in range(3):
    for x, y in loader:
        optimizer.zero_grad()
        loss = F.mse_loss(model(x), y)
        loss.backward()
        optimizer.step()
print("RESULT", json.dumps({"w": [float(p.detach().abs().sum()) for p in model.parameters()], "lr": float(optimizer.param_groups[0]["lr"])}))
