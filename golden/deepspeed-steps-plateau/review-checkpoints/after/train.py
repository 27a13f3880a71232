import deepspeed
import torch
from torch.optim.lr_scheduler import ReduceLROnPlateau

CONFIG = {'train_batch_size': 8}


@torch.no_grad()
def evaluate(model, data):
    return sum(torch.nn.functional.cross_entropy(model(x), y).item() for x, y in data)


def main(model, train_data, val_data):
    optimizer = torch.optim.Adam(model.parameters())
    scheduler = ReduceLROnPlateau(optimizer)
    engine, _, _, _ = deepspeed.initialize(model=model, optimizer=optimizer, config=CONFIG)
    for epoch in range(9):
        for batch in train_data:
            engine.backward(engine(batch))
            engine.step()
        val_loss = evaluate(engine, val_data)
        scheduler.step(val_loss)
        engine.save_checkpoint('out')
