"""Passes for misuse of `GradScaler`."""
