import torch
import torch.nn as nn


def flatten(model):
    buffer = torch.zeros(10).cuda()
    for p, part in zip(model.parameters(), buffer.split([8, 2])):
        p.grad = part.view_as(p)
    return buffer


def main():
    model = nn.Linear(4, 2).cuda()
    grads = flatten(model)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    scaler = torch.cuda.amp.GradScaler()
    for x in torch.randn(3, 2, 4).cuda():
        optimizer.zero_grad(set_to_none=False)
        with torch.cuda.amp.autocast():
            loss = model(x).sum()
        scaler.scale(loss).backward()
        scaler.unscale_(optimizer)
        grads.div_(grads.norm())
        scaler.step(optimizer)
        scaler.update()


main()
