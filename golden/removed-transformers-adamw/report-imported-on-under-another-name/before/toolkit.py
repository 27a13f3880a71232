from compat import AdamW as Optimizer
