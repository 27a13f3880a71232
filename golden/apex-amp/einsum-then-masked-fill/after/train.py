import torch
import torch.nn as nn
import torch.nn.functional as F
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.l = nn.Linear(4, 4)
    def forward(self, x, m):
        s = torch.einsum("bi,bj->bij", x, x).float()
        return self.l(s.masked_fill(m, -1e9).softmax(-1))
model = Net().cuda()
optimizer = torch.optim.Adam(model.parameters())
scaler = torch.cuda.amp.GradScaler()
for x, m in loader:
    optimizer.zero_grad()
    with torch.cuda.amp.autocast():
        loss = model(x, m).mean()
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update()
