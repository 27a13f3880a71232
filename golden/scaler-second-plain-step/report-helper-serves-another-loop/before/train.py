import torch

model = torch.nn.Linear(4, 2)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
scaler = torch.amp.GradScaler("cuda")


def finish():
    optimizer.step()
    optimizer.zero_grad()


for batch in warm_up:
    model(batch).sum().backward()
    finish()
for batch in loader:
    scaler.scale(model(batch).sum()).backward()
    scaler.step(optimizer)
    scaler.update()
    optimizer.step()
    finish()
