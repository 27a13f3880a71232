import argparse

import torch
import torch.nn.functional as F

from engine import Engine
from toy import Net, batches, report, weights


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--level", default="")
    parser.add_argument("--every", type=int, default=2)
    args = parser.parse_args()
    torch.manual_seed(0)
    model = Net().cuda()
    start = weights(model)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.3)
    scaler = torch.cuda.amp.GradScaler(enabled=bool(args.level) and args.level != "O0")

    def on_batch(engine, batch):
        x, y = batch
        with torch.cuda.amp.autocast(enabled=scaler.is_enabled()):
            loss = F.cross_entropy(model(x), y) / args.every
        scaler.scale(loss).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 0.2 * scaler.get_scale())
        if engine.iteration % args.every == 0:
            scaler.step(optimizer)
            scaler.update()
            optimizer.zero_grad()
        return loss.item()

    Engine(on_batch).run(batches())
    report(start, model)


main()
