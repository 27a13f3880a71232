import torch
from torch import nn

model = nn.Linear(4, 2)
loader = torch.utils.data.DataLoader(data)
G, D = nn.Linear(2, 2), nn.Linear(2, 2)
opts = dict(g=torch.optim.SGD(G.parameters(), lr=0.1), d=torch.optim.SGD(D.parameters(), lr=0.1))
scalers = {}
for k in opts:
    scalers[k] = torch.amp.GradScaler("cuda")
for x, y in loader:
    for k, o in opts.items():
        scalers[k].scale(loss(k, x)).backward()
        scalers[k].unscale_(o)
        scalers[k].step(o)
    for s in scalers.values():
        s.update()
