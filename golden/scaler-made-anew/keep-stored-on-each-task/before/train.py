import torch
import torch.nn as nn

model = nn.Linear(4, 2).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)


class Task:
    def __init__(self, x):
        self.x = x


tasks = [Task(x) for x in torch.randn(3, 2, 4)]
for task in tasks:
    scaler = torch.amp.GradScaler("cuda")
    task.scaler = scaler
    optimizer.zero_grad()
    scaler.scale(model(task.x).sum()).backward()
    scaler.step(optimizer)
    scaler.update()
print([t.scaler.get_scale() for t in tasks])
