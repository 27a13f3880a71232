import torch
from torch import nn
from torch.nn import functional as F
from torch.utils.data import DataLoader, TensorDataset
from hooks import Averager, Metrics
torch.manual_seed(0)
X = torch.randn(32, 4)
Y = X @ torch.randn(4, 1)
loader = DataLoader(TensorDataset(X, Y), batch_size=8)
model = nn.Linear(4, 1)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
metrics = Metrics()
hooks = [Averager(model, metrics, X, Y)]
scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, patience=0, threshold=0.4, factor=0.5)
metrics.val_loss = 0
for epoch in range(8):
    for x, y in loader:
        optimizer.zero_grad()
        F.mse_loss(model(x), y).backward()
        optimizer.step()
    for hook in hooks:
        hook()
    scheduler.step(metrics.val_loss)
    with torch.no_grad():
        metrics.val_loss = F.mse_loss(model(X), Y).item()
    print(vars(metrics))
