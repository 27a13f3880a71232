import torch
from options import LOSS


class Fitter:
    def __init__(self):
        self.model = torch.nn.Linear(4, 2)
        self.optimizer = torch.optim.SGD(self.model.parameters(), lr=0.1)
        self.scheduler = torch.optim.lr_scheduler.StepLR(self.optimizer, 2)

    def loss(self, x):
        return eval(LOSS)(self.model(x))

    def fit(self):
        for epoch in range(5):
            for x in torch.randn(3, 2, 4):
                self.optimizer.zero_grad()
                self.loss(x).backward()
                self.optimizer.step()
            self.scheduler.step()


Fitter().fit()
