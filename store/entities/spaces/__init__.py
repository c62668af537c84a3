"""Spaces. A new kind is a subclass of `Space` here, and a line in `kinds.py`."""
