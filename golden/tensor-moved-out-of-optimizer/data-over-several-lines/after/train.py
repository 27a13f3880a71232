import torch
from torch import nn

device = torch.device("cuda")
prompt = torch.tensor([[1.0, 0.0],
                       [0.0, 1.0]]).to(device).requires_grad_()
optimizer = torch.optim.Adam([prompt], lr=0.1)
