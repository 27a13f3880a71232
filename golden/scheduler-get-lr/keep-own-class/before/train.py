import torch


class Custom(object):
    def __init__(self, optimizer, every):
        self.rate = 0.1

    def step(self):
        self.rate /= 2

    def get_lr(self):
        return [self.rate]


model = torch.nn.Linear(2, 1)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
scheduler = Custom(optimizer, 2)
for epoch in range(4):
    optimizer.zero_grad()
    loss = model(torch.ones(2)).square().sum()
    loss.backward()
    optimizer.step()
    scheduler.step()
    print(scheduler.get_lr()[0])
