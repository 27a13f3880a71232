from transformers import Trainer, TrainingArguments


args = TrainingArguments("out", evaluation_strategy="epoch")
