import lightning as L
import torch
import torch.nn.functional as F


class Fitter(L.LightningModule):
    def __init__(self):
        super().__init__()
        self.encoder = torch.nn.Linear(2, 2)
        self.codes = torch.nn.Parameter(torch.randn(8, 2))

    def training_step(self, batch, i):
        latent, x = batch
        target = self.encoder(x)
        return F.mse_loss(target, latent)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)
