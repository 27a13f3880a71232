"""Replacements for interfaces that are gone, so that the original of a script can run and give numbers."""
