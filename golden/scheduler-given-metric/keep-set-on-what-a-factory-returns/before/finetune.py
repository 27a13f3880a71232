import torch

import factory

trainer = factory.make(model)
trainer.scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(trainer.optimizer)
trainer.fit(loader)
