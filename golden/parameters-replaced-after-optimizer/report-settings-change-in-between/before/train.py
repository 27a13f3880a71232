import torch
from torch import nn

with torch.device("meta"):
    model = nn.Linear(4, 1)
cfg = {"lr": 0.1}
optimizer = torch.optim.SGD(model.parameters(), lr=cfg["lr"])
cfg["lr"] = 0.001  # for the next stage
model.to_empty(device="cpu")
model.reset_parameters()
for batch in torch.randn(8, 6, 4):
    model.zero_grad()
    model(batch).square().mean().backward()
    optimizer.step()
