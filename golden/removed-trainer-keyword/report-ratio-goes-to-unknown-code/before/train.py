from schedules import build
from transformers import Trainer, TrainingArguments


args = TrainingArguments("out", warmup_ratio=0.1)
schedule = build(args)
