import json
import torch
from torch import nn
from torch.nn import functional as F
from torch.utils.data import DataLoader, TensorDataset
import events
torch.manual_seed(0)
X = torch.randn(32, 4)
Y = X @ torch.randn(4, 1)
loader = DataLoader(TensorDataset(X, Y), batch_size=8)
conf = json.load(open("conf.json"))
model = nn.Linear(4, 1)
start = {}
events.on("resumed", lambda: print("resumed", model))
optimizer = torch.optim.SGD(model.parameters(), lr=conf["lr"], momentum=conf["momentum"])
torch.save({"optimizer": optimizer.state_dict()}, "last.pt")
checkpoint = torch.load("last.pt")
optimizer.load_state_dict(checkpoint["optimizer"])
events.emit("resumed")
model.to("cuda")
for x, y in loader:
    optimizer.zero_grad()
    F.mse_loss(model(x.cuda()), y.cuda()).backward()
    optimizer.step()
