import torch
from torch import nn


class T:
    def __init__(self):
        self.half_dtype = torch.float16
        self.model = nn.Linear(4, 1).cuda()
        self.opt = torch.optim.SGD(self.model.parameters(), lr=0.1)
        self.scaler = torch.cuda.amp.GradScaler()

    def fit(self, loader):
        for x, y in loader:
            x = x.to(torch.float32)
            self.opt.zero_grad()
            with torch.cuda.amp.autocast():
                loss = nn.functional.mse_loss(self.model(x), y)
            self.scaler.scale(loss).backward()
            self.scaler.step(self.opt)
            self.scaler.update()

    def predict(self, x):
        x = x.to(torch.float32)
        return self.model(x)


t = T()
t.fit([(torch.ones(2, 4).cuda(), torch.ones(2, 1).cuda())])
t.predict(torch.ones(2, 4).cuda())
