import torch
from limits import limit_for


def main(args, model, loader):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    scaler = torch.cuda.amp.GradScaler(enabled=True)
    for x in loader:
        with torch.cuda.amp.autocast(enabled=True):
            loss = model(x).sum()
        scaler.scale(loss).backward()
        limit = limit_for(args, 5.0 * scaler.get_scale())
        torch.nn.utils.clip_grad_norm_(model.parameters(), limit)
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()
