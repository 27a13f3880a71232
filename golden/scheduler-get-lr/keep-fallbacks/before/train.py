import torch
from torch.optim.lr_scheduler import StepLR

model = torch.nn.Linear(2, 1)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
scheduler = StepLR(optimizer, 2)
for epoch in range(4):
    optimizer.zero_grad()
    loss = model(torch.ones(2)).square().sum()
    loss.backward()
    optimizer.step()
    scheduler.step()
    print(scheduler.get_last_lr() if hasattr(scheduler, "get_last_lr") else scheduler.get_lr())
    print(scheduler.get_last_lr() if torch.__version__ >= "1.4" else scheduler.get_lr())
    try:
        print(scheduler.get_last_lr())
    except AttributeError:
        print(scheduler.get_lr())
