import torch
from torch import nn


def freeze(module):
    for parameter in module.parameters():
        parameter.requires_grad = False


student, teacher = nn.Linear(3, 2), nn.Linear(3, 2)
freeze(teacher)
student = nn.parallel.DistributedDataParallel(student, broadcast_buffers=False)
teacher = nn.parallel.DistributedDataParallel(teacher.requires_grad_(True), broadcast_buffers=False).requires_grad_(False)
