"""Passes for spellings that a library or Python has removed or deprecated."""
