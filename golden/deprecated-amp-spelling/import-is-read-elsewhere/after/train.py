import torch
from torch.cuda.amp import GradScaler, autocast

scaler: "GradScaler" = torch.amp.GradScaler("cuda")
with torch.autocast("cuda", dtype=torch.float16):
    pass
