import torch
from plan import AFTER_EPOCH


class Fitter:
    def __init__(self):
        self.model = torch.nn.Linear(4, 2)
        self.optimizer = torch.optim.SGD(self.model.parameters(), lr=0.1)
        self.scheduler = torch.optim.lr_scheduler.StepLR(self.optimizer, 2)

    def run(self, line):
        return eval(line)

    def fit(self):
        for epoch in range(5):
            for x in torch.randn(3, 2, 4):
                self.optimizer.zero_grad()
                self.model(x).sum().backward()
                self.optimizer.step()
            self.run(AFTER_EPOCH)


Fitter().fit()
