import torch
from trainer import Trainer as Plain
Base = Plain


class Fine(Base):
    def __init__(self, model, optimizer):
        super().__init__(model, optimizer, None)
        self.scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer)


Fine(model, torch.optim.SGD(model.parameters(), lr=0.1)).fit(loader)
