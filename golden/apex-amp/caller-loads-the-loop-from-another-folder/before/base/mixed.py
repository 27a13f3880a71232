import torch
from apex import amp
from engine import run_epoch

model = torch.nn.Linear(2, 2).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
model, optimizer = amp.initialize(model, optimizer, opt_level="O1")
run_epoch(model, optimizer, torch.load("batches.pt"))
