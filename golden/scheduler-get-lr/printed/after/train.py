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
    print(scheduler.get_last_lr())
    print("rate %g" % scheduler.get_last_lr()[0], "{:.3f}".format(max(scheduler.get_last_lr())))
    print(", ".join(f"{rate:.3f}" for rate in scheduler.get_last_lr()), *scheduler.get_last_lr())
    for group, rate in enumerate(scheduler.get_last_lr()):
        print(group, rate)
    line = f"rate {scheduler.get_last_lr()[0]}"
    line += f", last group {scheduler.get_last_lr()[-1]}"
    print(line)
    print(
        (scheduler)  # one rate a group
        .get_last_lr()
    )
