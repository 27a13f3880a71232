import argparse

import torch

parser = argparse.ArgumentParser()
parser.add_argument("--beta1", type=float, default=0)
parser.add_argument("--beta2", type=float, default=0.99)
args = parser.parse_args()
CRITIC, USUAL = [0, 0.9], (0.9, 0.999)
weights = list(torch.nn.Linear(4, 1).parameters())
written = torch.optim.AdamW(weights, betas=(0.0, 0.99), weight_decay=0.0)
positional = torch.optim.AdamW(weights, 0.1, betas=(0.0, 0.99), weight_decay=0.0)
parsed = torch.optim.AdamW(weights, betas=(float(args.beta1), args.beta2), weight_decay=0.0)
named = torch.optim.AdamW(weights, betas=tuple(map(float, CRITIC)), weight_decay=0.0)
floats = torch.optim.AdamW(weights, betas=USUAL, weight_decay=0.0)
