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
    lr = scheduler.get_lr()[0]
    print(lr)
    optimizer.param_groups[0]["weight_decay"] = lr / 10
