import torch
from torch.nn import functional as F
class Metrics:
    def __init__(self):
        self.val_loss = 0
    def update(self, **values):
        self.__dict__.update(values)
class Averager:
    def __init__(self, model, metrics, x, y):
        self.avg = torch.optim.swa_utils.AveragedModel(model)
        self.model, self.metrics, self.x, self.y = model, metrics, x, y
    @torch.no_grad()
    def __call__(self):
        self.avg.update_parameters(self.model)
        self.metrics.update(val_loss=F.mse_loss(self.avg(self.x), self.y).item())
