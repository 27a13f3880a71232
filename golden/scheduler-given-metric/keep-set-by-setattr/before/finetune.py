import torch

import factory

trainer = factory.make(model)
setattr(trainer, "scheduler", torch.optim.lr_scheduler.ReduceLROnPlateau(trainer.optimizer))
trainer.fit(loader)
