import os

try:
    wanted = os.environ.get("USE_TORCH", "1")
    import torch

    print(torch.__version__)
    HAS_TORCH = True
except ImportError:
    HAS_TORCH = False


def table(rows, columns):
    return torch.outer(rows, columns)


if HAS_TORCH:
    print(table(torch.ones(2), torch.ones(3)))
