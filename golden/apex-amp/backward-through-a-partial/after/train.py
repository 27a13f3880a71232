from functools import partial
import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 2)).cuda()
loader = [(torch.randn(8, 4).cuda(), torch.randint(2, (8,)).cuda()) for _ in range(12)]


def backward(fp16, loss, optimizer, scaler):
    scaler.scale(loss).backward()


def penalty(x, scores):
    (slope,) = torch.autograd.grad(scores.sum(), x, create_graph=True)
    return slope.pow(2).mean()


def train(model):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    scaler = torch.cuda.amp.GradScaler()
    run_backward = partial(backward, True)
    for x, y in loader:
        x.requires_grad_()
        with torch.cuda.amp.autocast():
            scores = model(x)
            loss = F.cross_entropy(scores, y)
        loss = loss + penalty(x, scores)
        run_backward(loss, optimizer, scaler=scaler)
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()


train(model)
