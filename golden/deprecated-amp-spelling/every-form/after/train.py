import torch
from torch.cuda.amp import GradScaler

first = torch.amp.GradScaler("cuda", 2.0**10, enabled=True)
second = torch.amp.GradScaler("cuda", enabled=False)


@torch.amp.custom_bwd(device_type="cuda")
def backward(context, scaler: GradScaler):
    with torch.autocast("cuda", enabled=False, dtype=torch.float16), torch.autocast("cuda", dtype=torch.float16):
        return context
