import torch
from torch import nn
from apex import amp

dtype = torch.float16
model = nn.Linear(4, 1).cuda()
opt = torch.optim.SGD(model.parameters(), lr=0.1)
model, opt = amp.initialize(model, opt, opt_level="O2")
loader = [(torch.ones(2, 4).cuda(), torch.ones(2, 1).cuda())]
for x, y in loader:
    opt.zero_grad()
    loss = nn.functional.mse_loss(model(x), y)
    with amp.scale_loss(loss, opt) as s:
        s.backward()
    opt.step()
with torch.no_grad():
    for x, y in loader:
        x = x.to(dtype)
        print(model(x))
