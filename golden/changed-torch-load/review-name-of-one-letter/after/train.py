import argparse

import torch

args = argparse.ArgumentParser().parse_args([])
torch.save({"args": args, "weight": torch.ones(2)}, "G.pth")
with torch.serialization.safe_globals([argparse.Namespace]):
    print(torch.load("G.pth"))
