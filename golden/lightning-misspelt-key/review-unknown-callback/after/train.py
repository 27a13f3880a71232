import lightning as L
import torch
from extras import Pacer


class M(L.LightningModule):
    def configure_optimizers(self):
        opt = torch.optim.SGD(self.parameters(), lr=0.1)
        cycle = torch.optim.lr_scheduler.OneCycleLR(opt, 0.1, self.trainer.estimated_stepping_batches)
        return {"optimizer": opt, "lr_scheduler": {"scheduler": cycle, "interval": "step"}}


options = {"max_epochs": 5, "callbacks": [Pacer()]}
L.Trainer(**options).fit(M())
