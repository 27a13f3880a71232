import lightning as L
import torch
from lightning.pytorch.callbacks import ModelCheckpoint


class M(L.LightningModule):
    def configure_optimizers(self):
        opt = torch.optim.SGD(self.parameters(), lr=0.1)
        cycle = torch.optim.lr_scheduler.OneCycleLR(opt, 0.1, self.trainer.estimated_stepping_batches)
        return [opt], [cycle]


class Greeter(L.Callback):
    def on_fit_start(self, trainer, module):
        print("hello")


L.Trainer(max_epochs=5, callbacks=[ModelCheckpoint(), Greeter()]).fit(M())
