import torch



class Fitter:
    def __init__(self):
        self.model = torch.nn.Linear(4, 2)
        self.optimizer = torch.optim.SGD(self.model.parameters(), lr=0.1)
        self.scheduler = torch.optim.lr_scheduler.StepLR(self.optimizer, 2)

    def advance(self, part, verb):
        exec(f"self.{part}.{verb}()")

    def fit(self):
        for epoch in range(5):
            for x in torch.randn(3, 2, 4):
                self.optimizer.zero_grad()
                self.model(x).sum().backward()
                self.optimizer.step()
            self.advance("scheduler", "step")


Fitter().fit()
