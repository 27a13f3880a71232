import torch
from torch import nn
import torchvision

model = torchvision.models.resnet18()
for parameter in model.parameters():
    parameter.requires_grad = False
model.fc = nn.Linear(512, 2)
model = nn.parallel.DistributedDataParallel(model, broadcast_buffers=False)
