from transformers import Trainer, TrainingArguments


class Base(Trainer):
    loss_is_scaled_for_ga = True


class Custom(Base):
    def compute_loss(self, model, inputs, return_outputs=False):
        return model(**inputs).loss


Custom(model, TrainingArguments("out", gradient_accumulation_steps=4)).train()
