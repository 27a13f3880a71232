import lightning as L
import torch
from watchers import watch


class Module(L.LightningModule):
    def validation_step(self, batch):
        self.log("val_loss", self(batch))

    def configure_optimizers(self):
        optimizer = torch.optim.SGD(self.parameters(), lr=0.1)
        total = self.trainer.estimated_stepping_batches
        self.cycle = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.1, total_steps=total)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": self.cycle}}


class Stepper(L.Callback):
    def on_train_batch_end(self, trainer, module, *rest):
        module.cycle.step()
