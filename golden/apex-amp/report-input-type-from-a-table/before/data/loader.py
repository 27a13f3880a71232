import torch
from common import batches

class Prefetcher:
    def __init__(self, cfg, n=8):
        self.dtype = {"float16": torch.float16, "float32": torch.float32}[cfg["input_dtype"]]
        self.n = n

    def __iter__(self):
        for x, y in batches(self.n):
            yield x.to(self.dtype), y
