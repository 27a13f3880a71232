from torch.optim.lr_scheduler import ExponentialLR


def build(optimizer):
    return ExponentialLR(optimizer, 0.5)
