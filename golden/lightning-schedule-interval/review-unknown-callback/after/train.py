import torch
import lightning as L
from extras import ReportMetrics


class M(L.LightningModule):
    def configure_optimizers(self):
        opt = torch.optim.SGD(self.parameters(), lr=0.1)
        return [opt], [
            {"scheduler": torch.optim.lr_scheduler.OneCycleLR(opt, 0.1, total_steps=self.trainer.estimated_stepping_batches), "interval": "step"}
        ]


L.Trainer(max_epochs=5, callbacks=[ReportMetrics()]).fit(M())
