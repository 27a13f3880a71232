import numpy as np
import torch
import torch.nn.functional as F
from apex import amp
from torch import nn


class Rows(torch.utils.data.Dataset):
    def __init__(self):
        rng = np.random.default_rng(0)
        rows = rng.normal(size=(32, 6))
        self.rows, self.labels = (rows - rows.mean(0)) / 2, rng.integers(4, size=32)

    def __len__(self):
        return 32

    def __getitem__(self, index):
        return self.rows[index], self.labels[index]


torch.manual_seed(0)
batches = torch.utils.data.DataLoader(Rows(), batch_size=8)
model = nn.Sequential(nn.Linear(6, 12), nn.Tanh(), nn.Linear(12, 4)).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
model, optimizer = amp.initialize(model, optimizer, opt_level="O2")
for step, (x, y) in enumerate(batches):
    loss = F.cross_entropy(model(x.cuda()), y.cuda())
    optimizer.zero_grad()
    with amp.scale_loss(loss, optimizer) as scaled:
        scaled.backward()
    optimizer.step()
print(model(torch.tensor(np.zeros((1, 6))).cuda()).shape)
