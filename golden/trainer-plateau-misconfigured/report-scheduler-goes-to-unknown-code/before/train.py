import torch
from transformers import Trainer, TrainingArguments
from watchers import Stepper

optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer)
stepper = Stepper({"scheduler": plateau})
args = TrainingArguments("out")
Trainer(model, args, eval_dataset=held_out, optimizers=(optimizer, plateau), callbacks=[stepper]).train()
