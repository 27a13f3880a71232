import torch
from torch import nn
from torch.optim import lr_scheduler


def chatty(cls):
    init = cls.__init__

    def accept(self, *args, verbose=False):
        self.chatty = verbose
        init(self, *args)

    cls.__init__ = accept
    return cls


@chatty
class Decay(lr_scheduler.StepLR):
    pass


model = nn.Linear(4, 2)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
scheduler = Decay(optimizer, 2, verbose=True)
