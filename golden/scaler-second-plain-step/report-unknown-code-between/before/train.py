from penalties import add_gradients
import torch

model = torch.nn.Linear(4, 2)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
scaler = torch.amp.GradScaler("cuda")
for batch in loader:
    optimizer.zero_grad()
    scaler.scale(model(batch).sum()).backward()
    scaler.step(optimizer)
    scaler.update()
    add_gradients(model)
    optimizer.step()
