import torch
from runner import Runner


def limit(model, max_norm):
    torch.nn.utils.clip_grad_norm_(model.parameters(), max_norm)


runner = Runner()
from functools import partial

runner.add(partial(limit, max_norm=1.0))
