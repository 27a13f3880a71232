from torch import nn
from transformers import AdamW

model = nn.Linear(4, 1)
group = {"params": model.parameters()}
group["correct_bias"] = False
optimizer = AdamW([group], lr=2e-5)
