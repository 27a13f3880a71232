from transformers import Trainer, TrainingArguments


class Weighted(Trainer):
    def __init__(self, *args, weights=None, **kwargs):
        super().__init__(*args, **kwargs)
        self.weights = weights

    def compute_loss(self, model, inputs, return_outputs=False, num_items_in_batch=None):
        self.model_accepts_loss_kwargs = False
        print(self.processing_class.decode(inputs["input_ids"][0]))
        return super().compute_loss(model, inputs, return_outputs)


class Named(Trainer):
    def __init__(self, model, tokenizer):
        super().__init__(model, TrainingArguments("out", train_sampling_strategy="group_by_length"), processing_class=tokenizer)


Weighted(model, processing_class=tokenizer, weights=weights).train()
Named(model, tokenizer=tokenizer).train()
