"""Moves of models and tensors between devices."""
