import torch
from transformers import Trainer, TrainingArguments

from data import dataset, model

config = {"train_batch_size": "auto", "zero_optimization": {"stage": 2}}
config["zero_optimization"]["offload_optimizer"] = {"device": "cpu"}
args = TrainingArguments("out", eval_strategy="epoch", deepspeed=config)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer)
Trainer(model, args, train_dataset=dataset, eval_dataset=dataset, optimizers=(optimizer, scheduler)).train()
