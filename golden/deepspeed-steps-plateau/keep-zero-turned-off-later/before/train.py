import deepspeed
import torch

config = {"train_batch_size": 4, "optimizer": {"type": "Adam"}, "zero_optimization": {"stage": 2}}
config["zero_optimization"]["stage"] = 0
engine, optimizer, _, _ = deepspeed.initialize(model=model, model_parameters=model.parameters(), config=config)
scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer)
for epoch in range(3):
    for inputs in loader:
        engine.backward(engine(inputs))
        engine.step()
    scheduler.step(evaluate(engine))
