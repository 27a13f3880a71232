from torch.optim import SGD
from transformers import AdamW
