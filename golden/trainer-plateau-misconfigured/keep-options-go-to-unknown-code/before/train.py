import torch
from torch import nn
from torch.optim.lr_scheduler import ReduceLROnPlateau

model = nn.Linear(4, 2)
loader = torch.utils.data.DataLoader(data)
import hpo
from transformers import Trainer, TrainingArguments

optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
o = dict(eval_strategy="epoch", metric_for_best_model="accuracy")
hpo.override(o)
args = TrainingArguments("out", **o)
scheduler = ReduceLROnPlateau(optimizer, patience=2)
Trainer(model, args, eval_dataset=data, optimizers=(optimizer, scheduler)).train()
