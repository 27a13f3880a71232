import json
import sys

import torch

torch.manual_seed(0)
x = torch.randn(16, 4)
y = 3 * x.sum(1, keepdim=True)
model = torch.nn.Linear(4, 1)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
schedulers = {"main": torch.optim.lr_scheduler.StepLR(optimizer, 3)}
if "--fixed" not in sys.argv:
    schedulers["main"] = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer)
for epoch in range(8):
    optimizer.zero_grad()
    torch.nn.functional.mse_loss(model(x), y).backward()
    optimizer.step()
    with torch.no_grad():
        val_loss = torch.nn.functional.mse_loss(model(x), y)
    if isinstance(schedulers["main"], torch.optim.lr_scheduler.ReduceLROnPlateau):
        schedulers["main"].step(val_loss)
    else:
        schedulers["main"].step()
print("RESULT", json.dumps({"lr": optimizer.param_groups[0]["lr"]}))
