import torch
from torch import nn
from torch.optim import lr_scheduler


class Decay(lr_scheduler.StepLR, metaclass=Logged):
    pass


model = nn.Linear(4, 2)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
scheduler = Decay(optimizer, 2, verbose=True)
