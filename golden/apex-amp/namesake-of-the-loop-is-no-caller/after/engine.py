import torch


def run_epoch(model, optimizer, loader, scaler):
    for x in loader:
        optimizer.zero_grad()
        with torch.cuda.amp.autocast():
            loss = model(x).sum()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
