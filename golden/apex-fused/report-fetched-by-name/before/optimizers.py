from apex.optimizers import FusedAdam
from torch.optim import SGD
