import torch.nn as nn
import torchvision


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.backbone = torchvision.models.resnet18()

    def forward(self, x):
        return self.backbone(x)


model = nn.parallel.DistributedDataParallel(Net().cuda(), broadcast_buffers=False)
