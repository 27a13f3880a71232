import torch
from torch import nn


class Runner:
    def __init__(self):
        self.transforms = []
        self.model = nn.Linear(4, 1).cuda()
        self.optimizer = torch.optim.SGD(self.model.parameters(), lr=0.1)
        self.scaler = torch.cuda.amp.GradScaler()

    def add(self, transform):
        self.transforms.append(transform)

    def train_step(self, x, y):
        self.optimizer.zero_grad()
        with torch.cuda.amp.autocast():
            loss = nn.functional.mse_loss(self.model(x), y)
        self.scaler.scale(loss).backward()
        self.scaler.unscale_(self.optimizer)
        for transform in self.transforms:
            x = transform(x)
        self.scaler.step(self.optimizer)
        self.scaler.update()
