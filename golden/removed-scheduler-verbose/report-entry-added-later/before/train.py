import torch
from torch.optim.lr_scheduler import StepLR

optimizer = torch.optim.SGD(torch.nn.Linear(4, 1).parameters(), lr=0.1)
options = {"step_size": 5}
options["verbose"] = True
scheduler = StepLR(optimizer, **options)
