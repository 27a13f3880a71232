from transformers import Trainer, TrainingArguments


def arguments(options):
    return TrainingArguments("out", eval_strategy=options.evaluation_strategy)
