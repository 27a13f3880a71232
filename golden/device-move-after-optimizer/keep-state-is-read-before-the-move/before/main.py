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
device = torch.device("cuda")
model = nn.Sequential(nn.Linear(4, 6), nn.Tanh(), nn.Linear(6, 1))
optimizer = torch.optim.Adam(model.parameters(), lr=0.05)
for x, y in loader:
    optimizer.zero_grad()
    loss = F.mse_loss(model(x), y)
    loss.backward()
    optimizer.step()
import copy
checkpoint = copy.deepcopy({"model": model.state_dict(), "optimizer": optimizer.state_dict()})

model = nn.Sequential(nn.Linear(4, 6), nn.Tanh(), nn.Linear(6, 1))
optimizer = torch.optim.Adam(model.parameters(), lr=0.05)
model.load_state_dict(checkpoint["model"])
optimizer.load_state_dict(checkpoint["optimizer"])
import numpy as np
print("resumed, second moments:", [np.median(s["exp_avg_sq"].numpy()) for s in optimizer.state.values()])
model.to(device)
from torch.utils._pytree import tree_map_only
for p in model.parameters():
    optimizer.state[p] = tree_map_only(torch.Tensor, lambda t: t.to(p.device) if t.dim() else t, optimizer.state[p])
for epoch in range(2):
    for x, y in loader:
        x, y = x.to(device), y.to(device)
        optimizer.zero_grad()
        loss = F.mse_loss(model(x), y)
        loss.backward()
        optimizer.step()
print("RESULT", json.dumps({"w": [float(p.detach().abs().sum()) for p in model.parameters()], "lr": float(optimizer.param_groups[0]["lr"])}))
