import torch
from functools import partial
from runner import Runner

runner = Runner()
runner.add(partial(torch.nn.utils.clip_grad_norm_, max_norm=1.0))
