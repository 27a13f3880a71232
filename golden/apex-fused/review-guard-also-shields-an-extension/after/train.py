import importlib

import torch

try:
    from apex.normalization import FusedLayerNorm

    norm = torch.nn.LayerNorm(4)
    kernels = importlib.import_module("fast_kernels")
except ImportError:
    kernels = torch
