import torch
import torch.nn.functional as F
from torch import nn
from common import batches, mlp, report

from engine import Trainer

class Resumable(Trainer):
    def __getstate__(self):
        return {"model": self.model, "optimizer": self.optimizer}

import copy
first = Resumable(mlp())
first.fit(batches(4))
trainer = copy.deepcopy(first)
trainer.fit(batches(24))
report(trainer.model)
