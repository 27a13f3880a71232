import torch
import torch.nn as nn

model = nn.Sequential(nn.Linear(4, 2), nn.BatchNorm1d(2))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)


def validate():
    model.eval()
    with torch.no_grad():
        return model(torch.randn(3, 4)).sum()


for epoch in range(5):
    # model.train()  # off: the statistics are frozen after the first epoch
    for x in torch.randn(3, 2, 4):
        optimizer.zero_grad()
        model(x).sum().backward()
        optimizer.step()
    print(validate())
