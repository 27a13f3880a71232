"""Learning-rate schedulers: their steps, their lengths and the unit that they count in."""
