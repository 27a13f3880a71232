import torch
from apex import amp
from torch import nn


class Runner:
    def __init__(self):
        self.transforms = []
        self.model = nn.Linear(4, 1).cuda()
        self.optimizer = torch.optim.SGD(self.model.parameters(), lr=0.1)
        self.model, self.optimizer = amp.initialize(self.model, self.optimizer, opt_level="O1")

    def add(self, transform):
        self.transforms.append(transform)

    def train_step(self, x, y):
        self.optimizer.zero_grad()
        loss = nn.functional.mse_loss(self.model(x), y)
        with amp.scale_loss(loss, self.optimizer) as scaled_loss:
            scaled_loss.backward()
        for transform in self.transforms:
            x = transform(x)
        self.optimizer.step()
