import torch
from torch import nn
from torch.nn import functional as F
from torch.utils.data import DataLoader, TensorDataset
from engine.base import Engine
torch.manual_seed(0)
X = torch.randn(32, 4)
Y = X @ torch.randn(4, 1)
loader = DataLoader(TensorDataset(X, Y), batch_size=8)
model = nn.Linear(4, 1)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
class Regression(Engine):
    def validate(self):
        torch.set_grad_enabled(False)
        print(F.mse_loss(model(X), Y))
    def train_step(self, x, y):
        optimizer.zero_grad()
        F.mse_loss(model(x), y).backward()
        optimizer.step()
Regression().fit(loader, 3)
