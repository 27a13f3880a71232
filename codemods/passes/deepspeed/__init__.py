"""Passes for plateau schedulers under DeepSpeed."""
