import torch
from apex.parallel import DistributedDataParallel
from torch import nn

criterion = DistributedDataParallel(nn.MSELoss())
