import torch
from torch import nn
from apex import amp


class T:
    def __init__(self):
        self.half_dtype = torch.float16
        self.model = nn.Linear(4, 1).cuda()
        self.opt = torch.optim.SGD(self.model.parameters(), lr=0.1)
        self.model, self.opt = amp.initialize(self.model, self.opt, opt_level="O2")

    def fit(self, loader):
        for x, y in loader:
            x = x.to(self.half_dtype)
            self.opt.zero_grad()
            loss = nn.functional.mse_loss(self.model(x), y)
            with amp.scale_loss(loss, self.opt) as s:
                s.backward()
            self.opt.step()

    def predict(self, x):
        x = x.to(self.half_dtype)
        return self.model(x)


t = T()
t.fit([(torch.ones(2, 4).cuda(), torch.ones(2, 1).cuda())])
t.predict(torch.ones(2, 4).cuda())
