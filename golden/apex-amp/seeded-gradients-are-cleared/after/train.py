import torch


def prepare(model):
    for weight in model.parameters():
        if weight.grad is not None:
            gradient = weight.grad.data
            gradient.add_(weight.data, alpha=0.01)


def train(model, loader):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    scaler = torch.cuda.amp.GradScaler()
    for batch in loader:
        prepare(model)
        optimizer.zero_grad()
        with torch.cuda.amp.autocast():
            loss = model(batch).sum()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
