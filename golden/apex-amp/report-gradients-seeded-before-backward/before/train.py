import torch
from apex import amp


def prepare(model):
    for weight in model.parameters():
        if weight.grad is not None:
            gradient = weight.grad.data
            gradient.add_(weight.data, alpha=0.01)


def train(model, loader):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    model, optimizer = amp.initialize(model, optimizer, opt_level="O1")
    for batch in loader:
        optimizer.zero_grad(set_to_none=False)
        prepare(model)
        loss = model(batch).sum()
        with amp.scale_loss(loss, optimizer) as scaled:
            scaled.backward()
        optimizer.step()
