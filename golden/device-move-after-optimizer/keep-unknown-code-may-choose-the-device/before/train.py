import torch
from cluster import claim_device

model = torch.nn.Linear(4, 2)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
claim_device()
model.cuda()
