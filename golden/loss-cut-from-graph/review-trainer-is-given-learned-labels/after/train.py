import torch
from transformers import Trainer


class Soft(Trainer):
    def compute_loss(self, model, inputs, return_outputs=False, **kwargs):
        logits = model(inputs["x"]).logits
        return torch.nn.functional.cross_entropy(logits, inputs["labels"])


labels = torch.zeros(8, 3, requires_grad=True)
rows = [{"x": x, "labels": y} for x, y in zip(torch.randn(8, 2), labels)]
Soft(model, train_dataset=rows, optimizers=(torch.optim.SGD([labels], lr=0.1), None)).train()
