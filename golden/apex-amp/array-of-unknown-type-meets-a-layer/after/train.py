import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
batches = torch.from_numpy(np.load("rows.npy")).cuda()
model = nn.Sequential(nn.Linear(6, 12), nn.Tanh(), nn.Linear(12, 4)).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
scaler = torch.cuda.amp.GradScaler()
for x in batches:
    optimizer.zero_grad()
    with torch.cuda.amp.autocast():
        loss = model(x.float()).pow(2).mean()
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update()
