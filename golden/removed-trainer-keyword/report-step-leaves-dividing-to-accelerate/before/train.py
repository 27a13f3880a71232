from transformers import Trainer, TrainingArguments


class Custom(Trainer):
    def training_step(self, model, inputs):
        loss = self.compute_loss(model, inputs)
        self.accelerator.backward(loss)
        return loss.detach() / self.args.gradient_accumulation_steps


Custom(model, TrainingArguments("out", gradient_accumulation_steps=4)).train()
