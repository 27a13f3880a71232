import torch
from apex import amp


class Loop:
    def __init__(self, model, optimizer):
        self.model = model
        self.optimizer = optimizer

    @classmethod
    def around(cls, model, optimizer):
        return cls(model, optimizer)

    def run(self, loader):
        for x, y in loader:
            self.optimizer.zero_grad()
            loss = torch.nn.functional.mse_loss(self.model(x), y)
            with amp.scale_loss(loss, self.optimizer) as scaled_loss:
                scaled_loss.backward()
            self.optimizer.step()


def main(loader):
    model = torch.nn.Linear(4, 1).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    model, optimizer = amp.initialize(model, optimizer, opt_level="O1")
    Loop(model, optimizer).run(loader)
    Loop.around(model, optimizer).run(loader)
