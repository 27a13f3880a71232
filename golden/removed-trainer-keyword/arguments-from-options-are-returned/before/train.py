from transformers import Trainer, TrainingArguments


def arguments(options):
    return TrainingArguments("out", evaluation_strategy=options.evaluation_strategy)
