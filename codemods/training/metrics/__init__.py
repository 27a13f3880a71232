"""Validation metrics: where they are computed, and whether they fall or rise."""
