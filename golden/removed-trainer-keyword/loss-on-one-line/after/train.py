from transformers import Trainer, TrainingArguments


class Custom(Trainer):
    def compute_loss(trainer, model, inputs, return_outputs=False, num_items_in_batch=None):
        trainer.model_accepts_loss_kwargs = False
        return model(**inputs).loss


Custom(model, TrainingArguments("out", gradient_accumulation_steps=4)).train()
