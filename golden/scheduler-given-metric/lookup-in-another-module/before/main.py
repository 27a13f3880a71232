import torch
import dataset
from engine import train


def main(cfg):
    loader = eval("dataset." + cfg.name)(cfg, cfg.root, "train", True, None)
    model = torch.nn.Linear(4, 1)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 10)
    for epoch in range(30):
        train(cfg, loader, model, optimizer, scheduler)
