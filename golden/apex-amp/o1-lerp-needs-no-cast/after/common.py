import json
import torch
from torch import nn

torch.manual_seed(0)
X = torch.randn(256, 8)
Y = (X @ torch.randn(8, 4)).argmax(1)


def batches(n=8):
    return [(X[i * 32:(i + 1) * 32].cuda(), Y[i * 32:(i + 1) * 32].cuda()) for i in range(n)]


def mlp(out=4):
    return nn.Sequential(nn.Linear(8, 16), nn.Tanh(), nn.Linear(16, out)).cuda()


def report(model, **extra):
    with torch.no_grad():
        loss = nn.functional.cross_entropy(model(X.cuda()).float(), Y.cuda()).item()
        size = sum(p.float().pow(2).sum().item() for p in model.parameters())
    print("RESULT", json.dumps({"loss": loss, "size": size, **extra}))
