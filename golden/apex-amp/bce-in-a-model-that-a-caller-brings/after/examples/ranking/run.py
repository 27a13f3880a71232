import sys

import torch
from trainkit.loop import train

import model

train(getattr(model, sys.argv[1])(8, 1).cuda(), torch.load("batches.pt"))
