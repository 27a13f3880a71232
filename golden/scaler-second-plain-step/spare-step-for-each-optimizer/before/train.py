import torch

model = torch.nn.Linear(4, 2)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
scaler = torch.amp.GradScaler("cuda")
head = torch.nn.Linear(2, 1)
second = torch.optim.Adam(head.parameters())
for batch in loader:
    scaler.scale(head(model(batch)).sum()).backward()
    scaler.step(optimizer)
    scaler.step(second)
    scaler.update()
    optimizer.step()
    optimizer.zero_grad()
    second.step()
    second.zero_grad()
