import torch


@torch.autocast("cuda", dtype=torch.float16)
def head(x):
    with torch.autocast("cuda", enabled=args.amp, dtype=torch.float16):
        x = x @ x
    with torch.autocast("cuda", enabled=args.amp, dtype=torch.float16):
        x = x @ x
    with torch.autocast("cuda", dtype=torch.bfloat16):
        return x @ x


def exact(x):
    with torch.autocast("cuda", enabled=False):
        return x.float()


def partly_exact(x):
    with torch.autocast("cuda", enabled=False, dtype=torch.float16):
        with torch.autocast("cuda"):
            return x @ x


with torch.autocast("cuda", dtype=torch.bfloat16):
    head(batch)
