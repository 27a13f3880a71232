import torch
from api import *

optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
Trainer(model, optimizer, torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer)).fit(loader)
