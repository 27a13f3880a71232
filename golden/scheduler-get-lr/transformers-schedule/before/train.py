import torch
from transformers import get_linear_schedule_with_warmup

model = torch.nn.Linear(2, 1)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
scheduler = get_linear_schedule_with_warmup(optimizer, 1, 4)
for epoch in range(4):
    optimizer.zero_grad()
    loss = model(torch.ones(2)).square().sum()
    loss.backward()
    optimizer.step()
    scheduler.step()
    print(scheduler.get_lr()[0])
