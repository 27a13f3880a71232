from apex import amp
from zoo import batches, build, make_optimizer


def set_up():
    global model, optimizer
    model = build()
    optimizer = make_optimizer(model)
    model, optimizer = amp.initialize(model, optimizer, opt_level="O1")


def step(loss):
    with amp.scale_loss(loss, optimizer) as scaled:
        scaled.backward()
    optimizer.step()
    optimizer.zero_grad()


set_up()
for batch in batches():
    step(batch.loss)
