"""Passes that replace NVIDIA apex with native PyTorch."""
