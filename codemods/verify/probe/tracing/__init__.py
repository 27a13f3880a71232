"""Records what a run does, as events."""
