import torch

from runner import Runner


def limit(model):
    torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)


runner = Runner()
runner.add(torch.flipud)
torch.nn.Linear(1, 1).apply(limit)
