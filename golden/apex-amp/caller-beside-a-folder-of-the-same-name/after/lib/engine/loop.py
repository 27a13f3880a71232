import torch


def train_epoch(model, optimizer, loader, scaler=None):
    if scaler is None:
        scaler = torch.cuda.amp.GradScaler(enabled=False)
    for x, y in loader:
        optimizer.zero_grad()
        with torch.cuda.amp.autocast(enabled=scaler.is_enabled()):
            loss = torch.nn.functional.mse_loss(model(x), y)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
