import torch
from ignite.engine import Engine

model = torch.nn.Linear(4, 1).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
scaler = torch.cuda.amp.GradScaler()


def update(engine, x):
    with torch.cuda.amp.autocast():
        loss = model(x).mean()
    scaler.scale(loss).backward()
    torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0 * scaler.get_scale())
    if engine.state.iteration % 2:
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()


Engine(update).run(torch.ones(8, 4).cuda())
