import torch
from apex.parallel import DistributedDataParallel
from torch import nn


def wrap(args):
    student, teacher = nn.Linear(3, 2), nn.Linear(3, 2)
    if args.fixed_teacher:
        teacher.requires_grad_(False)
    return DistributedDataParallel(student), DistributedDataParallel(teacher)
