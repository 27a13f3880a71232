import torch


def prepare(model):
    for weight in model.parameters():
        if weight.grad is None:
            weight.grad = torch.zeros_like(weight)
        else:
            weight.grad.detach_()
            weight.grad.data.fill_(0)


def train(model, loader):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    scaler = torch.cuda.amp.GradScaler()
    for batch in loader:
        model.train()
        prepare(model)
        with torch.cuda.amp.autocast():
            loss = model(batch).sum()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
