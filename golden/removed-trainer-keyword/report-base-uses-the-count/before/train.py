from transformers import Trainer, TrainingArguments


class Base(Trainer):
    def compute_loss(self, model, inputs, return_outputs=False, num_items_in_batch=None):
        return model(**inputs).losses.sum() / num_items_in_batch


class Custom(Base):
    def compute_loss(self, model, inputs, return_outputs=False):
        return super().compute_loss(model, inputs) + model.penalty()


Custom(model, TrainingArguments("out", gradient_accumulation_steps=4)).train()
