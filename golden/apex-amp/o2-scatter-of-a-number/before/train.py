import torch
from apex import amp

BLANK = 0.0


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = torch.nn.Linear(4, 4)

    def forward(self, x, idx, fill):
        h = self.fc(x)
        h.scatter_(1, idx, 0.0)
        h.scatter_(1, idx, -BLANK)
        h.scatter_(1, idx, value=fill)
        h.scatter_(1, idx, 1 / x.size(1))
        h.scatter_(1, src=x.softmax(1), index=idx)
        h.index_add_(0, idx[0], x.softmax(1)[:1], alpha=2)
        h.lerp_(x.softmax(1), 0.5)
        return h


model = Net().cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
model, optimizer = amp.initialize(model, optimizer, opt_level="O2")
for x in torch.ones(8, 2, 4).cuda():
    loss = model(x, x.argmax(1, keepdim=True), fill=0.5).sum()
    with amp.scale_loss(loss, optimizer) as scaled:
        scaled.backward()
    optimizer.step()
    optimizer.zero_grad()
