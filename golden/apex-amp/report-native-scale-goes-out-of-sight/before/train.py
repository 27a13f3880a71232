import torch
from apex import amp
from gauges import board


def main(args, model, loader):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    if args.apex:
        model, optimizer = amp.initialize(model, optimizer, opt_level="O1")
    scaler = torch.cuda.amp.GradScaler(enabled=not args.apex)
    for x in loader:
        with torch.cuda.amp.autocast(enabled=not args.apex):
            loss = model(x).sum()
        if args.apex:
            with amp.scale_loss(loss, optimizer) as scaled:
                scaled.backward()
        else:
            scaler.scale(loss).backward()
        board.put("scale", scaler.get_scale())
        limit = 5.0 if args.apex else 5.0 * board.latest("scale")
        torch.nn.utils.clip_grad_norm_(model.parameters(), limit)
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()
