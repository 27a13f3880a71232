import torch
from torch import nn


def build():
    return nn.Linear(3, 2)


def load_teacher():
    teacher = build()
    teacher.requires_grad_(False)
    return teacher


def wrap(module):
    return nn.parallel.DistributedDataParallel(module, broadcast_buffers=False)


student, teacher = wrap(build()), load_teacher()
