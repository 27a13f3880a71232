import lightning as L
import torch
from extras import Pacer


class M(L.LightningModule):
    def configure_optimizers(self):
        opt = torch.optim.SGD(self.parameters(), lr=0.1)
        cycle = torch.optim.lr_scheduler.OneCycleLR(opt, 0.1, self.trainer.estimated_stepping_batches)
        return [opt], [cycle]


class Quiet(Pacer):
    verbose = False


trainer = L.Trainer(max_epochs=5)
trainer.callbacks.append(Quiet())
trainer.fit(M())
