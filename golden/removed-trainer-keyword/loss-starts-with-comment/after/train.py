from transformers import Trainer, TrainingArguments


class Base(Trainer):
    def compute_loss(self, model, inputs, return_outputs=False, num_items_in_batch=None):
        self.model_accepts_loss_kwargs = False
        # The labels stay in the inputs.
        return model(**inputs).loss


class Custom(Base):
    def compute_loss(self, model, inputs, return_outputs=False, num_items_in_batch=None):
        """Adds a penalty."""
        self.model_accepts_loss_kwargs = False

        return super().compute_loss(model, inputs) + model.penalty()


Custom(model, TrainingArguments("out", gradient_accumulation_steps=4)).train()
