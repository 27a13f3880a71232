import torch
from torch.optim.lr_scheduler import StepLR
import json
import logging
import wandb
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm


journal = logging.getLogger(__name__)
writer = SummaryWriter()
progress = tqdm()


model = torch.nn.Linear(2, 1)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
scheduler = StepLR(optimizer, 2)
for epoch in range(4):
    optimizer.zero_grad()
    loss = model(torch.ones(2)).square().sum()
    loss.backward()
    optimizer.step()
    scheduler.step()
    lr = scheduler.get_lr()[0]
    logging.info("rate %e", lr)
    journal.debug("rate %e", scheduler.get_lr()[0])
    writer.add_scalar("lr", scalar_value=scheduler.get_lr()[0] * 8, global_step=epoch)
    wandb.log({"lr": scheduler.get_lr()[0]})
    progress.set_postfix(lr=scheduler.get_lr()[0])
    progress.desc = f"{scheduler.get_lr()[0]}"
    logs = {}
    logs["lr"] = scheduler.get_lr()[0]
    for key, value in logs.items():
        writer.add_scalar(key, value, epoch)
    print(json.dumps({**logs, "epoch": epoch}))
