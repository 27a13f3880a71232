from transformers import Trainer, TrainingArguments


class Weighted:
    def compute_loss(self, model, inputs, return_outputs=False):
        return 2 * super().compute_loss(model, inputs)


class Custom(Weighted, Trainer):
    pass


class Other(Weighted, Trainer):
    pass


Custom(model, TrainingArguments("out", gradient_accumulation_steps=4)).train()
