import torch
from torch import nn
from torch.nn import functional as F
from torch.utils.data import DataLoader, TensorDataset
from torch.utils.checkpoint import checkpoint
from peft_utils import log_shapes
torch.manual_seed(0)
X = torch.randn(32, 4)
Y = X @ torch.randn(4, 1)
loader = DataLoader(TensorDataset(X, Y), batch_size=8)
class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 1)
        self.register_buffer("centre", torch.zeros(4))
    def forward(self, h):
        return self.fc(h - self.centre)
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Linear(4, 4)
        self.stem.requires_grad_(False)
        self.block = Block()
    def forward(self, x):
        return checkpoint(self.block, self.stem(x), use_reentrant=False)
model = Net()
log_shapes(model)
optimizer = torch.optim.SGD(model.block.parameters(), lr=0.1)
for epoch in range(3):
    for x, y in loader:
        optimizer.zero_grad()
        F.mse_loss(model(x), y).backward()
        optimizer.step()
