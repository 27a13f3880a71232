import torch
from torch.cuda.amp import autocast


@autocast()
def head(x):
    with autocast(args.amp):
        x = x @ x
    with autocast(enabled=args.amp):
        x = x @ x
    with autocast(dtype=torch.bfloat16):
        return x @ x


def exact(x):
    with autocast(enabled=False):
        return x.float()


def partly_exact(x):
    with autocast(False):
        with torch.autocast("cuda"):
            return x @ x


with torch.autocast("cuda", dtype=torch.bfloat16):
    head(batch)
