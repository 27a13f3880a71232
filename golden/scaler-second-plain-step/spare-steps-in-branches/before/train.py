import torch

model = torch.nn.Linear(4, 2)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
scaler = torch.amp.GradScaler("cuda")
for index, batch in enumerate(loader):
    scaler.scale(model(batch).sum()).backward()
    if index % 2:
        scaler.step(optimizer)
        optimizer.step()
        scaler.update()
        if index > 10:
            optimizer.step()
        optimizer.zero_grad()
