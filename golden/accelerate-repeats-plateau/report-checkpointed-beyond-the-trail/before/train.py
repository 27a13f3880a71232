import torch
from accelerate import Accelerator
from torch.optim.lr_scheduler import LinearLR, ReduceLROnPlateau

accelerator = Accelerator()
warm_up, plateau = LinearLR(optimizer), ReduceLROnPlateau(optimizer)
model, warm_up, plateau = accelerator.prepare(model, warm_up, plateau)
for epoch in range(3):
    warm_up.step()
    plateau.step(accelerator.gather(evaluate(model)).mean())
CONTEXT["accelerator"] = accelerator


def save(context):
    context["accelerator"].save_state("out")
