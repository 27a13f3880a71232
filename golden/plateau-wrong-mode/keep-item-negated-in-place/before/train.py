import torch
from torch import nn
from torch.optim.lr_scheduler import ReduceLROnPlateau
import torch.nn.functional as F

model = nn.Linear(4, 2)
loader = torch.utils.data.DataLoader(data)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
s = ReduceLROnPlateau(optimizer)
for epoch in range(10):
    for x, y in loader:
        optimizer.zero_grad()
        F.mse_loss(model(x), y).backward()
        optimizer.step()
    with torch.no_grad():
        val_loss = F.cross_entropy(model(vx), vy).item()
        acc = (model(vx).argmax(1) == vy).float().mean().item()
    m = {"score": acc}
    m["score"] *= -1
    s.step(m["score"])
