from transformers import Trainer, TrainingArguments


class Base(Trainer):
    def compute_loss(self, model, inputs, return_outputs=False):
        # The labels stay in the inputs.
        return model(**inputs).loss


class Custom(Base):
    def compute_loss(self, model, inputs, return_outputs=False):
        """Adds a penalty."""

        return super().compute_loss(model, inputs) + model.penalty()


Custom(model, TrainingArguments("out", gradient_accumulation_steps=4)).train()
