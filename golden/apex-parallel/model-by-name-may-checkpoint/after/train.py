import importlib

import torch

model = torch.nn.parallel.DistributedDataParallel(importlib.import_module(args.arch).Net().cuda(), broadcast_buffers=False)
for x in loader:
    model(x).sum().backward()
