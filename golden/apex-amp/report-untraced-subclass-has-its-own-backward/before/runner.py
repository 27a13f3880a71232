import torch
from apex import amp
from torch import nn


class Runner:
    def __init__(self):
        self.model = nn.Linear(4, 1).cuda()
        self.optimizer = torch.optim.SGD(self.model.parameters(), lr=0.1)
        self.model, self.optimizer = amp.initialize(self.model, self.optimizer, opt_level="O1")

    def compute_gradients(self, x, y):
        loss = nn.functional.mse_loss(self.model(x), y)
        with amp.scale_loss(loss, self.optimizer) as scaled_loss:
            scaled_loss.backward()

    def fit(self, loader):
        for x, y in loader:
            self.optimizer.zero_grad()
            self.compute_gradients(x, y)
            self.optimizer.step()
