import compat
from torch.cuda.amp import autocast

with autocast():
    pass
