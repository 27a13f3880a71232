import numpy as np
import torch
import torch.nn.functional as F
from apex import amp
from torch import nn

torch.manual_seed(0)
batches = torch.from_numpy(np.load("rows.npy")).cuda()
model = nn.Sequential(nn.Linear(6, 12), nn.Tanh(), nn.Linear(12, 4)).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
model, optimizer = amp.initialize(model, optimizer, opt_level="O2")
for x in batches:
    optimizer.zero_grad()
    with amp.scale_loss(model(x).pow(2).mean(), optimizer) as scaled:
        scaled.backward()
    optimizer.step()
