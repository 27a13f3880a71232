import torch


def train(cfg, loader, model, optimizer, scheduler):
    for x, y in loader:
        optimizer.zero_grad()
        loss = torch.nn.functional.mse_loss(model(x), y)
        loss.backward()
        optimizer.step()
    scheduler.step(loss.item())
