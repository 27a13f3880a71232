import numpy as np
import torch
import torch.nn.functional as F
import zoo
from apex import amp
from torch import nn

torch.manual_seed(0)
batches = torch.from_numpy(np.load("rows.npy") / 255).cuda()
model = zoo.build().cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
model, optimizer = amp.initialize(model, optimizer, opt_level="O2")
for x in batches:
    loss = model(x).pow(2).mean()
    optimizer.zero_grad()
    with amp.scale_loss(loss, optimizer) as scaled:
        scaled.backward()
    optimizer.step()
