import torch
import importlib, sys
eng = importlib.import_module(sys.argv[1])
model = torch.nn.Linear(2, 2).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
eng.run_epoch(model, optimizer, [])
