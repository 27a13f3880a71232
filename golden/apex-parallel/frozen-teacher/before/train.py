import torch
from apex.parallel import DistributedDataParallel
from torch import nn


def freeze(module):
    for parameter in module.parameters():
        parameter.requires_grad = False


student, teacher = nn.Linear(3, 2), nn.Linear(3, 2)
freeze(teacher)
student = DistributedDataParallel(student)
teacher = DistributedDataParallel(teacher)
