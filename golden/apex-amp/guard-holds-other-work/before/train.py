import argparse

import torch

amp = wandb = None
parser = argparse.ArgumentParser()
try:
    from apex import amp

    HAS_APEX = True
    parser.add_argument("--level", default="O1", help="apex level")
except ImportError:
    HAS_APEX = False


def announce():
    print("starting")
    return True


def precision():
    if HAS_APEX:
        return "mixed"
    return "full"


if announce() and not HAS_APEX:
    print("slow", wandb)


def serve(model):
    return amp.initialize(model, opt_level="O1")
