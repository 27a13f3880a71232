import torch


def train_epoch(model, optimizer, loader, use_amp):
    scaler = torch.cuda.amp.GradScaler(
        init_scale=1024.0, growth_interval=500, enabled=use_amp
    )
    for x, y in loader:
        optimizer.zero_grad()
        with torch.autocast("cuda", enabled=use_amp):
            loss = torch.nn.functional.mse_loss(model(x), y)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()


def main(args, loader):
    model = torch.nn.Linear(4, 1).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for epoch in range(10):
        train_epoch(model, optimizer, loader, args.amp)
