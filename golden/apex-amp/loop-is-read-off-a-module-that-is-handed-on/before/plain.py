import torch
from common import E

model = torch.nn.Linear(2, 2).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
E.run_epoch(model, optimizer, [])
