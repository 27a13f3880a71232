from transformers import Trainer, TrainingArguments


def describe(run):
    print(run.evaluation_strategy)


RUNS["first"] = TrainingArguments("out", evaluation_strategy="epoch")
