"""Passes for the optimizer and scheduler of Hugging Face's Trainer."""
