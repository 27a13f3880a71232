import importlib
import sys

import torch

sys.path.append("base")
one_epoch = importlib.import_module("engine").run_epoch
model = torch.nn.Linear(2, 2)
one_epoch(model, torch.optim.SGD(model.parameters(), lr=0.1), torch.load("batches.pt"))
