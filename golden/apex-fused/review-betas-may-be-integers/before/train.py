import argparse

import torch
from apex.optimizers import FusedAdam

parser = argparse.ArgumentParser()
parser.add_argument("--beta1", type=float, default=0)
parser.add_argument("--beta2", type=float, default=0.99)
args = parser.parse_args()
CRITIC, USUAL = [0, 0.9], (0.9, 0.999)
weights = list(torch.nn.Linear(4, 1).parameters())
written = FusedAdam(weights, betas=(0, 0.99))
positional = FusedAdam(weights, 0.1, True, (0, 0.99))
parsed = FusedAdam(weights, betas=(args.beta1, args.beta2))
named = FusedAdam(weights, betas=CRITIC)
floats = FusedAdam(weights, betas=USUAL)
