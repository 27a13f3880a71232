import argparse

import torch

parser = argparse.ArgumentParser()
parser.add_argument("--plain-solver", default=torch.__version__ < "1.8")
args = parser.parse_args()
if args.plain_solver:
    values, vectors = torch.symeig(torch.eye(3), eigenvectors=True)
else:
    values, vectors = torch.linalg.eigh(torch.eye(3))
