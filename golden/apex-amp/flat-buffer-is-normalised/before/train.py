import torch
import torch.nn as nn
from apex import amp


def flatten(model):
    buffer = torch.zeros(10).cuda()
    for p, part in zip(model.parameters(), buffer.split([8, 2])):
        p.grad = part.view_as(p)
    return buffer


def main():
    model = nn.Linear(4, 2).cuda()
    grads = flatten(model)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    model, optimizer = amp.initialize(model, optimizer, opt_level="O1")
    for x in torch.randn(3, 2, 4).cuda():
        optimizer.zero_grad(set_to_none=False)
        loss = model(x).sum()
        with amp.scale_loss(loss, optimizer) as scaled:
            scaled.backward()
        grads.div_(grads.norm())
        optimizer.step()


main()
