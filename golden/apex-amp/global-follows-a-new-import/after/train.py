from zoo import batches, build, make_optimizer
import torch

scaler = torch.cuda.amp.GradScaler(enabled=False)


def set_up():
    global model, optimizer, scaler
    model = build()
    optimizer = make_optimizer(model)
    scaler = torch.cuda.amp.GradScaler()


def step(loss):
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update()
    optimizer.zero_grad()


set_up()
for batch in batches():
    step(batch.loss)
