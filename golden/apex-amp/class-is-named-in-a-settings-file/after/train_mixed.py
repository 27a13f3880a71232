import torch
from kit import make_model

from loops import Loop

model = make_model().cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
scaler = torch.cuda.amp.GradScaler()
Loop(model, optimizer, scaler).run(mixed=True)
