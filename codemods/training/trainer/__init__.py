"""Hugging Face's Trainer and TrainingArguments."""
