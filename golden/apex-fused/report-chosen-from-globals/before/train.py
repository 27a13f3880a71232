from apex.optimizers import FusedAdam
from torch.optim import SGD

optimizer = globals()[args.optimizer](model.parameters(), lr=2e-5)
