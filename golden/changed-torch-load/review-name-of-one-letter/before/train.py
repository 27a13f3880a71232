import argparse

import torch

args = argparse.ArgumentParser().parse_args([])
torch.save({"args": args, "weight": torch.ones(2)}, "G.pth")
print(torch.load("G.pth"))
