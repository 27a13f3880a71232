import torch
from apex import amp


def prepare(model):
    for weight in model.parameters():
        if weight.grad is None:
            weight.grad = torch.zeros_like(weight)
        else:
            weight.grad.detach_()
            weight.grad.data.fill_(0)


def train(model, loader):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    model, optimizer = amp.initialize(model, optimizer, opt_level="O1")
    for batch in loader:
        model.train()
        prepare(model)
        loss = model(batch).sum()
        with amp.scale_loss(loss, optimizer) as scaled:
            scaled.backward()
        optimizer.step()
