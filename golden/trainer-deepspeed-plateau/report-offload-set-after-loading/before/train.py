import json

import torch
from transformers import Trainer, TrainingArguments

from data import dataset, model

config = json.load(open("ds.json"))
config["zero_optimization"]["offload_optimizer"] = {"device": "cpu"}
args = TrainingArguments("out", eval_strategy="epoch", deepspeed=config)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer)
Trainer(model, args, train_dataset=dataset, eval_dataset=dataset, optimizers=(optimizer, scheduler)).train()
