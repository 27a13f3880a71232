import torch
from abc import ABC
from trainer import Trainer


class Fine(
    ABC,  # type: ignore[misc]
    Trainer,
):
    def __init__(self, model, optimizer):
        super().__init__(model, optimizer, None)
        self.scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer)


Fine(model, torch.optim.SGD(model.parameters(), lr=0.1)).fit(loader)
