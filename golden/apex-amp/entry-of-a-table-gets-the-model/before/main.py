import torch
from runner import Runner


def limit(model):
    torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)


runner = Runner()
runner.table = {}
runner.table["score"] = id
torch.nn.Linear(1, 1).apply(limit)
