import torch
from torch import nn

model = nn.Linear(4, 2)
loader = torch.utils.data.DataLoader(data)
from transformers import Trainer, TrainingArguments, get_linear_schedule_with_warmup

optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
args = TrainingArguments("out", num_train_epochs=3, gradient_accumulation_steps=4)
plan = dict(steps=len(data) // args.train_batch_size * 3)
plan["steps"] //= 4
scheduler = get_linear_schedule_with_warmup(optimizer, 0, plan["steps"])
Trainer(model, args, train_dataset=data, optimizers=(optimizer, scheduler)).train()
