import torch
from torch import nn
from torch.nn import functional as F
from torch.utils.data import DataLoader, TensorDataset
from updates import Updater
torch.manual_seed(0)
X = torch.randn(32, 4)
Y = X @ torch.randn(4, 1)
loader = DataLoader(TensorDataset(X, Y), batch_size=8)
model = nn.Linear(4, 1)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
scheduler = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.6)
update = Updater(optimizer)
for epoch in range(4):
    for x, y in loader:
        update(F.mse_loss(model(x), y))
    scheduler.step()
    # one full-batch step at the reduced rate settles the weights
    optimizer.zero_grad()
    F.mse_loss(model(X), Y).backward()
    optimizer.step()
