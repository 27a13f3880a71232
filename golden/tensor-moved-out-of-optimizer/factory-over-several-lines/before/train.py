import torch

device = torch.device("cuda")
latent = torch.randn(
    4, 8, requires_grad=True
).to(device)
optimizer = torch.optim.Adam([latent], lr=0.1)
