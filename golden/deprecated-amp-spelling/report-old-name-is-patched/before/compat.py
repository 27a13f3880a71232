import torch

setattr(torch.cuda.amp, "autocast", make_autocast("npu"))
