import torch
from engine import run_epoch

model = torch.nn.Linear(2, 2).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
scaler = torch.cuda.amp.GradScaler()
run_epoch(model, optimizer, torch.load("batches.pt"), scaler)
