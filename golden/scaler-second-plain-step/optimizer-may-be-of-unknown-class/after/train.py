import bitsandbytes
import torch

model = torch.nn.Linear(4, 2)
optimizer = bitsandbytes.optim.Adam8bit(model.parameters())
scaler = torch.amp.GradScaler("cuda")
for batch in loader:
    scaler.scale(model(batch).sum()).backward()
    scaler.step(optimizer)
    scaler.update()
    optimizer.zero_grad()
