import torch
from apex.parallel import DistributedDataParallel
from torch import nn
import torchvision

model = torchvision.models.resnet18()
for parameter in model.parameters():
    parameter.requires_grad = False
model.fc = nn.Linear(512, 2)
model = DistributedDataParallel(model)
