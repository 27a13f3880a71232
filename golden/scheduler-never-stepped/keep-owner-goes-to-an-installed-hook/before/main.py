import torch
import torch.nn.functional as F
from kit import make_batches, make_model, report

from teamlib import SchedulerHook


class Trainer:
    def __init__(self, hooks):
        self.hooks = hooks
        self.model = make_model()
        self.optimizer = torch.optim.SGD(self.model.parameters(), lr=0.1)
        self.scheduler = torch.optim.lr_scheduler.ExponentialLR(self.optimizer, 0.5)

    def fit(self, epochs):
        for epoch in range(epochs):
            for x, y in make_batches():
                self.optimizer.zero_grad()
                F.mse_loss(self.model(x), y).backward()
                self.optimizer.step()
            for hook in self.hooks:
                hook.after_epoch(self)


trainer = Trainer([SchedulerHook()])
trainer.fit(6)
report(trainer.model)
