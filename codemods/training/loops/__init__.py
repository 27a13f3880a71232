"""Training loops: their nesting, their counters and how often they run."""
