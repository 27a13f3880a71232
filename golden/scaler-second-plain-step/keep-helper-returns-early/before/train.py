import torch

model = torch.nn.Linear(4, 2)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
scaler = torch.amp.GradScaler("cuda", enabled=args.amp)


def scaled_step():
    if not args.amp:
        return False
    scaler.step(optimizer)
    scaler.update()
    return True


for batch in loader:
    optimizer.zero_grad()
    scaler.scale(model(batch).sum()).backward()
    if not scaled_step():
        optimizer.step()
