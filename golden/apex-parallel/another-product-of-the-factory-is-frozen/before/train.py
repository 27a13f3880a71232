import torch
from apex.parallel import DistributedDataParallel
from torch import nn


def build():
    return nn.Linear(3, 2)


def load_teacher():
    teacher = build()
    teacher.requires_grad_(False)
    return teacher


def wrap(module):
    return DistributedDataParallel(module)


student, teacher = wrap(build()), load_teacher()
