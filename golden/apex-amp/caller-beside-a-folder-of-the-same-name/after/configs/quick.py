import torch
from engine.loop import train_epoch

model = torch.nn.Linear(4, 1)
train_epoch(model, torch.optim.SGD(model.parameters(), lr=0.1), [])
