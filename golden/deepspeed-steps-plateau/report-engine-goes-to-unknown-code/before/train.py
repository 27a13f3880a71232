from dashboards import show_rates
import deepspeed
import torch

optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer)
engine, _, _, _ = deepspeed.initialize(
    model=model, optimizer=optimizer, lr_scheduler=plateau, config={"train_batch_size": 8}
)
for epoch in range(3):
    for batch in loader:
        engine.backward(engine(batch))
        engine.step()
    plateau.step(evaluate())
    show_rates(engine)
