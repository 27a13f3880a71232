import torch
import torch.nn.functional as F
from torch import nn


def step_loss(net, x):
    scores = net(x).float()
    scores[:, 3] = torch.finfo(torch.float32).min
    return -scores.log_softmax(1)[:, 0].mean()


torch.manual_seed(0)
batches = torch.randn(4, 16, 6).cuda()
model = nn.Sequential(nn.Linear(6, 12), nn.Tanh(), nn.Linear(12, 4)).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
scaler = torch.cuda.amp.GradScaler()
for x in batches:
    with torch.cuda.amp.autocast():
        loss = step_loss(model, x)
    optimizer.zero_grad()
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update()
