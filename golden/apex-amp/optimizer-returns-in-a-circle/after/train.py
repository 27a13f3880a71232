import torch

scaler = torch.cuda.amp.GradScaler(enabled=False)


def set_up():
    global scaler
    model = torch.nn.Linear(4, 1).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    scaler = torch.cuda.amp.GradScaler()
    return model, optimizer


def train(epochs):
    if not epochs:
        model, optimizer = set_up()
        return model, optimizer
    model, optimizer = train(epochs - 1)
    for x in torch.ones(8, 4).cuda():
        with torch.cuda.amp.autocast(enabled=scaler.is_enabled()):
            loss = model(x).mean()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()
    return model, optimizer


trained, last = train(2)
