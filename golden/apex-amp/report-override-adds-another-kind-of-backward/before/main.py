import torch
import torch.nn.functional as F
from torch import nn
from common import batches, mlp, report

from engine import Trainer

class MultiTask(Trainer):
    def compute_loss(self, x, y):
        out = self.model(x)
        self.aux = out.pow(2).mean()
        return F.cross_entropy(out, y)

    def backward(self, loss):
        torch.autograd.backward([self.aux], [torch.full_like(self.aux, 0.3)], retain_graph=True)
        super().backward(loss)

trainer = MultiTask(mlp())
trainer.fit(batches(24))
report(trainer.model)
