import json

import torch
from transformers import Trainer, TrainingArguments


class Line(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.zeros(()))

    def forward(self, x, labels=None, **kwargs):
        return {"loss": (x * self.weight - labels).abs().mean()}


class Custom(Trainer):
    def training_step(self, model, inputs, num_items_in_batch=None):
        self.model_accepts_loss_kwargs = False
        return super().training_step(model, inputs)


args = TrainingArguments(
    "out",
    max_steps=2,
    per_device_train_batch_size=2,
    gradient_accumulation_steps=4,
    optim="sgd",
    learning_rate=0.1,
    lr_scheduler_type="constant",
    max_grad_norm=0,
    use_cpu=True,
    report_to="none",
    save_strategy="no",
)
model = Line()
Custom(model, args, train_dataset=[{"x": 1.0, "labels": 1.0}] * 16).train()
print("RESULT", json.dumps(round(model.weight.item(), 4)))
