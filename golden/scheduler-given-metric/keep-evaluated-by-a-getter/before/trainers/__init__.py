from .basic import Trainer


def get(name):
    return eval(name)
