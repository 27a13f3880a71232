"""Passes for gradients that cannot reach the weights."""
