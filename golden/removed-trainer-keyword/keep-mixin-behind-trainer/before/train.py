from transformers import Trainer, TrainingArguments


class Reporting:
    def log(self, logs):
        print(logs)


class Custom(Trainer, Reporting):
    pass


Custom(model, TrainingArguments("out", gradient_accumulation_steps=4)).train()
