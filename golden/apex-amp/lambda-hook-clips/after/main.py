import torch

from runner import Runner


runner = Runner()
runner.add(lambda model: torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0))
