import torch
import torch.nn.functional as F
from torch import nn
from common import batches, mlp, report


class Iteration:
    """Clears the gradients on entry, and closes the scaler's round on exit."""

    def __init__(self, trainer):
        self.trainer = trainer

    def __enter__(self):
        self.trainer.model.zero_grad()

    def __exit__(self, kind, *rest):
        if kind is None:
            self.trainer.scaler.update()


class Trainer:
    def __init__(self):
        self.model = mlp()
        self.optimizer = torch.optim.SGD(self.model.parameters(), lr=0.5)
        self.scaler = torch.amp.GradScaler("cuda")
        self.iteration = Iteration(self)

    def fit(self):
        for x, y in batches() * 3:
            with self.iteration:
                with torch.autocast("cuda"):
                    loss = F.cross_entropy(self.model(x), y)
                self.scaler.scale(loss).backward()
                self.scaler.step(self.optimizer)


trainer = Trainer()
trainer.fit()
report(trainer.model)
