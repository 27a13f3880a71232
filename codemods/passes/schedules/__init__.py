"""Passes for learning-rate schedulers in hand-written training loops."""
