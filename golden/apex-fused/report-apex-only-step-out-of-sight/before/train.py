import registry
from apex.optimizers import FusedAdam


def build(model):
    registry.optimizers["main"] = FusedAdam(model.parameters())


def update(gradients):
    registry.current().step(grads=gradients, scale=128)
