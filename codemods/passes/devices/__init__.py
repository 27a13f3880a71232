"""Passes for models and tensors that are moved or replaced after their optimizer or wrapper is built."""
