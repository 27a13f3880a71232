"""Gradient scalers, and the code that depends on the size of gradients."""
