import torch


def padding_of(tokens: torch.Tensor):
    real = torch.ne(tokens, 0)
    return 1 - real
