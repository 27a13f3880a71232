import torch

from compat import TORCH_AT_LEAST_2_4

scaler = torch.amp.GradScaler("cuda") if TORCH_AT_LEAST_2_4 else torch.cuda.amp.GradScaler()
