import torch

import trainers

optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer)
getattr(trainers, args.trainer)(model, optimizer, scheduler).fit(loader)
