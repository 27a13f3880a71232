import torch
from torch import nn

model = nn.Sequential()
model.body = nn.Linear(6, 8)
model.fc = nn.Linear(8, 5)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)


class SignDescent:
    def __init__(self, weights):
        self.weights = list(weights)

    def apply(self):
        for weight in self.weights:
            direction = weight.grad.sign()
            weight.data.add_(direction, alpha=-0.01)


model.fc = nn.Linear(8, 2)
descent = SignDescent(model.fc.parameters())
for batch in loader:
    model.zero_grad()
    model(batch).sum().backward()
    optimizer.step()
    descent.apply()
