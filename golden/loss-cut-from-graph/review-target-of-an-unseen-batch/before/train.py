import torch
import torch.nn as nn
import torch.nn.functional as F
import lightning as L


class M(L.LightningModule):
    def __init__(self, codes):
        super().__init__()
        self.net = nn.Linear(2, 2)
        self.codes = codes

    def training_step(self, batch, i):
        z, y = batch
        target = self.net(y).detach()
        loss = F.mse_loss(z, target)
        return loss

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)
