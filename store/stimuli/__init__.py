"""Generators of effect stimuli. A new effect is a file here and a line in `registry.py`."""
