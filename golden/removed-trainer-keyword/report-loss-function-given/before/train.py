from transformers import Trainer, TrainingArguments


class Custom(Trainer):
    def compute_loss(self, model, inputs, return_outputs=False):
        return model(**inputs).loss


Custom(model, TrainingArguments("out"), compute_loss_func=focal).train()
