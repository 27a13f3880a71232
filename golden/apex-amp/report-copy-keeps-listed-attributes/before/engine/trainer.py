import torch
import torch.nn.functional as F
from torch import nn
from apex import amp
from common import batches, mlp, report

class Trainer:
    def __init__(self, model, lr=0.3):
        self.model = model.cuda()
        self.optimizer = torch.optim.SGD(self.model.parameters(), lr=lr)
        self.model, self.optimizer = amp.initialize(self.model, self.optimizer, opt_level="O1")

    def compute_loss(self, x, y):
        return F.cross_entropy(self.model(x), y)

    def backward(self, loss):
        with amp.scale_loss(loss, self.optimizer) as scaled:
            scaled.backward()

    def update(self):
        self.optimizer.step()
        self.optimizer.zero_grad()

    def fit(self, data):
        for x, y in data:
            loss = self.compute_loss(x, y)
            self.backward(loss)
            self.update()
