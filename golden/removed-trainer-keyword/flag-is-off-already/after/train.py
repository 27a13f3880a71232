from transformers import Trainer, TrainingArguments


class Custom(Trainer):
    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.model_accepts_loss_kwargs = False

    def compute_loss(self, model, inputs, return_outputs=False, num_items_in_batch=None):
        return model(**inputs).loss


Custom(model, TrainingArguments("out", gradient_accumulation_steps=4)).train()
