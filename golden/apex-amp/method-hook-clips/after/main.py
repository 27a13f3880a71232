import torch

from runner import Runner


class Limiter:
    def __init__(self, runner):
        runner.add(self.limit)

    def limit(self, model):
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)


Limiter(Runner())
