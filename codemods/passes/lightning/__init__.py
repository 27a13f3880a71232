"""Passes for the scheduler options that a LightningModule returns."""
