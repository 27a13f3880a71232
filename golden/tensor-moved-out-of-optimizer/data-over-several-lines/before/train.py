import torch
from torch import nn

device = torch.device("cuda")
prompt = torch.tensor([[1.0, 0.0],
                       [0.0, 1.0]]).requires_grad_().to(device)
optimizer = torch.optim.Adam([prompt], lr=0.1)
