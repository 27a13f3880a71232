import numpy as np
import torch
import torch.nn.functional as F
import zoo
from torch import nn

torch.manual_seed(0)
batches = torch.from_numpy(np.load("rows.npy") / 255).cuda()
model = zoo.build().cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
scaler = torch.cuda.amp.GradScaler()
for x in batches:
    with torch.cuda.amp.autocast():
        loss = model(x.float()).pow(2).mean()
    optimizer.zero_grad()
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update()
