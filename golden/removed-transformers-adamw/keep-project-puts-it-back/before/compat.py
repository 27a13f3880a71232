import torch
import transformers

transformers.AdamW = torch.optim.AdamW
