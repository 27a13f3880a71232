import torch
import engine, sys

model = torch.nn.Linear(2, 2).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
getattr(engine, sys.argv[1])(model, optimizer, [])
