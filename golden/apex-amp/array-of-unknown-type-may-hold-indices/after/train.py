import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
batches = torch.from_numpy(np.load("rows.npy")).cuda()
model = nn.Embedding(9, 4).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
scaler = torch.cuda.amp.GradScaler()
for x in batches:
    with torch.cuda.amp.autocast():
        loss = model(x).pow(2).mean()
    optimizer.zero_grad()
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update()
