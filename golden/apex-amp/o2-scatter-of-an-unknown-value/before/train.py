import torch
from apex import amp
from teamlib import fill_for



class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = torch.nn.Linear(4, 4)

    def forward(self, x, idx, fill):
        h = self.fc(x)
        h.scatter_(1, idx, fill)
        return h


model = Net().cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
model, optimizer = amp.initialize(model, optimizer, opt_level="O2")
for x in torch.ones(8, 2, 4).cuda():
    loss = model(x, x.argmax(1, keepdim=True), fill_for(x)).sum()
    with amp.scale_loss(loss, optimizer) as scaled:
        scaled.backward()
    optimizer.step()
    optimizer.zero_grad()
