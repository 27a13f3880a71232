import torch

import factory

trainer = factory.make(model)
(
    trainer.scheduler,  # replaced
    trainer.best,
) = torch.optim.lr_scheduler.ReduceLROnPlateau(trainer.optimizer), 0
trainer.fit(loader)
