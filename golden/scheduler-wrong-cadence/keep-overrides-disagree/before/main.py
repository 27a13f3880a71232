import torch
from torch import nn
from torch.nn import functional as F
from torch.utils.data import DataLoader, TensorDataset
from lib.base import Base
from lib.coarse import PerEpoch
torch.manual_seed(0)
X = torch.randn(32, 4)
Y = X @ torch.randn(4, 1)
loader = DataLoader(TensorDataset(X, Y), batch_size=8)
class Runner(PerEpoch, Base):
    def fit(self):
        for epoch in range(self.epochs):
            for x, y in self.loader:
                self.optimizer.zero_grad()
                F.mse_loss(self.model(x), y).backward()
                self.optimizer.step()
            self.scheduler.step()
model = nn.Linear(4, 1)
runner = Runner(model, loader, 6)
runner.fit()
optimizer = runner.optimizer
