import torch
from torch import nn

model = nn.Linear(4, 2)
loader = torch.utils.data.DataLoader(data)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
scaler = torch.amp.GradScaler("cuda")
for x, y in loader:
    try:
        optimizer.zero_grad()
        scaler.scale(model(x).sum()).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0, error_if_nonfinite=True)
        scaler.step(optimizer)
        scaler.update()
    except RuntimeError:
        continue
