"""Generators of effect stimuli. A new effect is a function and a line in `registry.py`."""
