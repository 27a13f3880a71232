import torch


class Loop:
    def __init__(self, model, optimizer, scaler):
        self.model = model
        self.optimizer = optimizer
        self.scaler = scaler

    @classmethod
    def around(cls, model, optimizer, scaler):
        return cls(model, optimizer, scaler)

    def run(self, loader):
        for x, y in loader:
            self.optimizer.zero_grad()
            with torch.cuda.amp.autocast():
                loss = torch.nn.functional.mse_loss(self.model(x), y)
            self.scaler.scale(loss).backward()
            self.scaler.step(self.optimizer)
            self.scaler.update()


def main(loader):
    model = torch.nn.Linear(4, 1).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    scaler = torch.cuda.amp.GradScaler()
    Loop(model, optimizer, scaler).run(loader)
    Loop.around(model, optimizer, scaler).run(loader)
