import argparse

import torch

wandb = None
parser = argparse.ArgumentParser()
parser.add_argument("--level", default="O1", help="apex level")


def announce():
    print("starting")
    return True


def precision():
    return "mixed"


if announce() and False:
    print("slow", wandb)


def serve(model):
    return model
