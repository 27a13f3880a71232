import torch
from apex import amp


def set_up():
    model = torch.nn.Linear(4, 1).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    model, optimizer = amp.initialize(model, optimizer, opt_level="O1")
    return model, optimizer


def train(epochs):
    if not epochs:
        model, optimizer = set_up()
        return model, optimizer
    model, optimizer = train(epochs - 1)
    for x in torch.ones(8, 4).cuda():
        loss = model(x).mean()
        with amp.scale_loss(loss, optimizer) as scaled:
            scaled.backward()
        optimizer.step()
        optimizer.zero_grad()
    return model, optimizer


trained, last = train(2)
