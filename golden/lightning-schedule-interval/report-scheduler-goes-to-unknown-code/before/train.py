import lightning as L
import torch
from watchers import watch


class Module(L.LightningModule):
    def validation_step(self, batch):
        self.log("val_loss", self(batch))

    def configure_optimizers(self):
        optimizer = torch.optim.SGD(self.parameters(), lr=0.1)
        total = self.trainer.estimated_stepping_batches
        scheduler = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.1, total_steps=total)
        watch(scheduler)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler}}
