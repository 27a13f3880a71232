import torch
from apex import amp
from ignite.engine import Engine

model = torch.nn.Linear(4, 1).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
model, optimizer = amp.initialize(model, optimizer, opt_level="O1")


def update(engine, x):
    loss = model(x).mean()
    with amp.scale_loss(loss, optimizer) as scaled:
        scaled.backward()
    torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    if engine.state.iteration % 2:
        optimizer.step()
        optimizer.zero_grad()


Engine(update).run(torch.ones(8, 4).cuda())
