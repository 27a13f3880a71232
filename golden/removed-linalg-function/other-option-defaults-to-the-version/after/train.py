import argparse

import torch

parser = argparse.ArgumentParser()
parser.add_argument("--compile", default=torch.__version__ >= "2")
parser.add_argument("--whiten", action="store_true")
args = parser.parse_args()
if args.whiten:
    values, vectors = torch.linalg.eigh(torch.eye(3), UPLO="U")
