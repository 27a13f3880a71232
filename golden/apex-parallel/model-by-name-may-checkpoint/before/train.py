import importlib

from apex.parallel import DistributedDataParallel

model = DistributedDataParallel(importlib.import_module(args.arch).Net().cuda())
for x in loader:
    model(x).sum().backward()
