import torch

from coach import Coach
from toy import Net, batches, report, weights

torch.manual_seed(2)
model = Net().cuda()
start = weights(model)
optimizer = torch.optim.SGD(model.parameters(), lr=0.2)
coach = Coach(mixed=True)
model, optimizer, scaler = coach.prepare(model, optimizer)
coach.train(batches(), model, optimizer, scaler)
report(start, model)
