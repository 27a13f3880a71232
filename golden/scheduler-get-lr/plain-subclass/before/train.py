import torch
from torch.optim.lr_scheduler import StepLR


class Custom(StepLR):
    def __init__(self, optimizer, every):
        super().__init__(optimizer, every, gamma=0.5)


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
