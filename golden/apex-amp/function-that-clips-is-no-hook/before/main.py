import torch

from runner import Runner


@torch.no_grad()
def limit(model):
    torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)


def describe(model):
    print(model)


runner = Runner()
runner.add(describe)
limit(torch.nn.Linear(1, 1))
