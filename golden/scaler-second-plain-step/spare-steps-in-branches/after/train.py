import torch

model = torch.nn.Linear(4, 2)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
scaler = torch.amp.GradScaler("cuda")
for index, batch in enumerate(loader):
    scaler.scale(model(batch).sum()).backward()
    if index % 2:
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()
