import torch


def run_epoch(model, optimizer, loader, scaler=None):
    if scaler is None:
        scaler = torch.cuda.amp.GradScaler(enabled=False)
    for x in loader:
        optimizer.zero_grad()
        with torch.cuda.amp.autocast(enabled=scaler.is_enabled()):
            loss = model(x).sum()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
