import lightning as L
import torch
import torch.nn.functional as F


class Fitter(L.LightningModule):
    def __init__(self, net, rate):
        super().__init__()
        self.net = net
        self.rate = rate

    def training_step(self, batch, i):
        x, y = batch
        return F.mse_loss(self.net(x), y)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=self.rate)


data = torch.utils.data.TensorDataset(torch.randn(8, 2), torch.randn(8, 2))
L.Trainer().fit(Fitter(torch.nn.Linear(2, 2), 0.1), torch.utils.data.DataLoader(data))
