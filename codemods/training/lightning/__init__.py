"""LightningModules: their optimizer configuration and what they log."""
