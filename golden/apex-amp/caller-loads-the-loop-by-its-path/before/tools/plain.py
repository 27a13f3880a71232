import importlib.util

import torch

spec = importlib.util.spec_from_file_location("loop", "../base/engine.py")
loop = importlib.util.module_from_spec(spec)
spec.loader.exec_module(loop)
model = torch.nn.Linear(2, 2)
loop.run_epoch(model, torch.optim.SGD(model.parameters(), lr=0.1), torch.load("batches.pt"))
