import numpy as np
import torch
import torch.nn.functional as F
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
scaler = torch.cuda.amp.GradScaler()
for step, (x, y) in enumerate(batches):
    with torch.cuda.amp.autocast():
        loss = F.cross_entropy(model(x.cuda().float()), y.cuda())
    optimizer.zero_grad()
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update()
print(model(torch.tensor(np.zeros((1, 6))).cuda().float()).shape)
