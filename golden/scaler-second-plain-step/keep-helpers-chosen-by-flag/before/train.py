import torch

model = torch.nn.Linear(4, 2)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
scaler = torch.amp.GradScaler("cuda", enabled=args.amp)


def scaled_step():
    scaler.step(optimizer)
    scaler.update()


def plain_step():
    optimizer.step()


for batch in loader:
    optimizer.zero_grad()
    scaler.scale(model(batch).sum()).backward()
    if args.amp:
        scaled_step()
    if not args.amp:
        plain_step()
