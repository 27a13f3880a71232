import torch

v = None
w = torch.ones(3, requires_grad=True)
optimizer = torch.optim.SGD([w], lr=0.1)
v = w = w.to("cuda")
for step in range(3):
    optimizer.zero_grad()
    (v * w).sum().backward()
    optimizer.step()
