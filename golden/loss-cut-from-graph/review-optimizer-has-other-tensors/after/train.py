import lightning as L
import torch


class Fitter(L.LightningModule):
    def __init__(self, codes, rate):
        super().__init__()
        self.encoder = torch.nn.Linear(2, 2)
        self.codes, self.rate = codes, rate

    def training_step(self, batch, i):
        latent, x = batch
        return -(self.encoder(x) * latent).sum()

    def configure_optimizers(self):
        return torch.optim.SGD([self.codes, *self.encoder.parameters()], lr=self.rate)
